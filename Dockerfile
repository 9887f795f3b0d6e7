# The last stage is the root Action, because the runner builds with no target.
# The other targets are go, python, java, rust, elixir, node and bot.
ARG BASE=docker.io/library/debian:trixie-slim
ARG GO_IMAGE=docker.io/library/golang:1.26-trixie
ARG RUST_IMAGE=docker.io/library/rust:1-slim-trixie
ARG NODE_IMAGE=docker.io/library/node:24-trixie-slim
ARG MAMBA_IMAGE=docker.io/mambaorg/micromamba:2

# psycopg2 and mysqlclient are built from source, against their databases' headers.
ARG PYTHON_PACKAGES="libmariadb-dev libpq-dev python3 python3-dev python3-pip python3-venv python-is-python3"
ARG PYTHON_TOOLS="uv==0.12.* poetry==2.*"
ARG JAVA_PACKAGES="default-jdk-headless maven unzip"
ARG ELIXIR_PACKAGES="elixir erlang-dev erlang-eunit erlang-hex erlang-ssl erlang-syntax-tools erlang-xmerl"

FROM ${RUST_IMAGE} AS rust-toolchain
FROM ${GO_IMAGE} AS go-toolchain
FROM ${NODE_IMAGE} AS node-toolchain
FROM ${MAMBA_IMAGE} AS mamba

FROM go-toolchain AS build
WORKDIR /src
COPY . .
ARG VERSION=""
ENV CGO_ENABLED=0 GOFLAGS=-buildvcs=false LINK="-s -X github.com/kalku/action/internal/version.release=${VERSION}"
RUN go build -ldflags "${LINK}" -o /out/kalku-action ./cmd/action

FROM build AS build-bot
RUN go build -ldflags "${LINK}" -o /out/kalku-bot ./cmd/bot

# Mix builds Erlang dependencies with rebar3, whose package would bring a whole GUI toolkit along.
FROM ${BASE} AS rebar
RUN apt-get update && apt-get download rebar3 && dpkg --extract rebar3_*.deb /rebar

FROM ${BASE} AS common
# A C compiler serves cgo, Rust's linking and native extensions; bubblewrap serves run.confine and the bot.
# The user's number is unlike any runner's, so that tests can read the checkout and the runner's files but not write them.
RUN apt-get update \
 && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl gcc git libc6-dev make pkgconf tini zstd \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --create-home --uid 10001 kalku
# micromamba installs the versions of Python, Java, Node and Elixir that a project pins.
COPY --from=mamba /usr/bin/micromamba /usr/local/bin/
ENV LANG=C.UTF-8 KALKU_TEST_USER=kalku KALKU_WORKERS_DIR=/usr/local/lib/kalku
# tini reaps orphans as PID 1. No shell comes between, as dash drops inputs whose names have a hyphen.
ENTRYPOINT ["/usr/bin/tini", "--", "/usr/local/bin/kalku-action"]

# Toolchains are linked into /usr/local/bin and the user's home, because a job's variables beat the image's.
FROM common AS go
COPY --from=go-toolchain /usr/local/go /usr/local/go
RUN ln -s /usr/local/go/bin/* /usr/local/bin/
COPY --from=build /out/kalku-action /usr/local/bin/
RUN HOME=/tmp/unpack kalku-action __unpack "${KALKU_WORKERS_DIR}" go && rm -rf /tmp/*

FROM common AS python
ARG PYTHON_PACKAGES
ARG PYTHON_TOOLS
RUN apt-get update \
 && apt-get install -y --no-install-recommends ${PYTHON_PACKAGES} \
 && rm -rf /var/lib/apt/lists/*
RUN python3 -m venv /usr/local/python-tools \
 && set -f && /usr/local/python-tools/bin/pip install --no-cache-dir --quiet ${PYTHON_TOOLS} \
 && ln -s /usr/local/python-tools/bin/uv /usr/local/python-tools/bin/uvx /usr/local/python-tools/bin/poetry /usr/local/bin/
COPY --from=build /out/kalku-action /usr/local/bin/
RUN HOME=/tmp/unpack kalku-action __unpack "${KALKU_WORKERS_DIR}" python && rm -rf /tmp/*

FROM common AS java
ARG JAVA_PACKAGES
RUN apt-get update \
 && apt-get install -y --no-install-recommends ${JAVA_PACKAGES} \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /out/kalku-action /usr/local/bin/
RUN HOME=/tmp/unpack kalku-action __unpack "${KALKU_WORKERS_DIR}" java && rm -rf /tmp/*

FROM common AS rust
COPY --from=rust-toolchain --chown=kalku /usr/local/rustup /usr/local/rustup
COPY --from=rust-toolchain /usr/local/cargo/bin /usr/local/bin
ENV RUSTUP_HOME=/usr/local/rustup
RUN ln -s /usr/local/rustup /home/kalku/.rustup
COPY --from=build /out/kalku-action /usr/local/bin/
RUN HOME=/tmp/unpack kalku-action __unpack "${KALKU_WORKERS_DIR}" rust && rm -rf /tmp/* "${KALKU_WORKERS_DIR}/rust/worker-target"

FROM common AS elixir
ARG ELIXIR_PACKAGES
RUN apt-get update \
 && apt-get install -y --no-install-recommends ${ELIXIR_PACKAGES} \
 && rm -rf /var/lib/apt/lists/*
COPY --from=rebar /rebar/usr/bin/rebar3 /usr/local/bin/
ENV MIX_REBAR3=/usr/local/bin/rebar3
COPY --from=build /out/kalku-action /usr/local/bin/
RUN HOME=/tmp/unpack kalku-action __unpack "${KALKU_WORKERS_DIR}" elixir && rm -rf /tmp/*

FROM common AS node
COPY --from=node-toolchain /usr/local /usr/local/node
RUN for tool in node npm npx corepack; do ln -s "/usr/local/node/bin/$tool" /usr/local/bin/; done \
 && corepack enable --install-directory /usr/local/bin pnpm yarn
COPY --from=build /out/kalku-action /usr/local/bin/
RUN HOME=/tmp/unpack kalku-action __unpack "${KALKU_WORKERS_DIR}" javascript && rm -rf /tmp/*

FROM common AS toolchains
ARG PYTHON_PACKAGES
ARG PYTHON_TOOLS
ARG JAVA_PACKAGES
ARG ELIXIR_PACKAGES
RUN apt-get update \
 && apt-get install -y --no-install-recommends ${PYTHON_PACKAGES} ${JAVA_PACKAGES} ${ELIXIR_PACKAGES} \
 && rm -rf /var/lib/apt/lists/*
RUN python3 -m venv /usr/local/python-tools \
 && set -f && /usr/local/python-tools/bin/pip install --no-cache-dir --quiet ${PYTHON_TOOLS} \
 && ln -s /usr/local/python-tools/bin/uv /usr/local/python-tools/bin/uvx /usr/local/python-tools/bin/poetry /usr/local/bin/
COPY --from=rebar /rebar/usr/bin/rebar3 /usr/local/bin/
ENV MIX_REBAR3=/usr/local/bin/rebar3
COPY --from=go-toolchain /usr/local/go /usr/local/go
RUN ln -s /usr/local/go/bin/* /usr/local/bin/
COPY --from=rust-toolchain --chown=kalku /usr/local/rustup /usr/local/rustup
COPY --from=rust-toolchain /usr/local/cargo/bin /usr/local/bin
ENV RUSTUP_HOME=/usr/local/rustup
RUN ln -s /usr/local/rustup /home/kalku/.rustup
COPY --from=node-toolchain /usr/local /usr/local/node
RUN for tool in node npm npx corepack; do ln -s "/usr/local/node/bin/$tool" /usr/local/bin/; done \
 && corepack enable --install-directory /usr/local/bin pnpm yarn

FROM toolchains AS everything
COPY --from=build /out/kalku-action /usr/local/bin/
RUN HOME=/tmp/unpack kalku-action __unpack "${KALKU_WORKERS_DIR}" && rm -rf /tmp/* "${KALKU_WORKERS_DIR}/rust/worker-target"

FROM everything AS bot
# A run cannot reach a service outside its sandbox, so its setup command starts its own PostgreSQL.
RUN apt-get update \
 && apt-get install -y --no-install-recommends postgresql \
 && rm -rf /var/lib/apt/lists/* \
 && ln -s /usr/lib/postgresql/*/bin/initdb /usr/lib/postgresql/*/bin/pg_ctl /usr/local/bin/ \
 && useradd --create-home --home-dir /var/lib/kalku-bot --uid 10002 kalku-bot
COPY --from=build-bot /out/kalku-bot /usr/local/bin/
USER kalku-bot
ENV KALKU_BOT_DATA_DIR=/var/lib/kalku-bot
VOLUME /var/lib/kalku-bot
EXPOSE 8080
ENTRYPOINT ["/usr/bin/tini", "--", "/usr/local/bin/kalku-bot"]

FROM everything AS action
