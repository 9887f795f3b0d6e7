# The last stage is the root Action, because the runner builds with no target.
# The other targets are go, python, java, rust, elixir and bot.
ARG BASE=docker.io/library/debian:trixie-slim
ARG GO_IMAGE=docker.io/library/golang:1.26-trixie
ARG RUST_IMAGE=docker.io/library/rust:1-slim-trixie

ARG PYTHON_PACKAGES="python3 python3-dev python3-pip python3-venv python-is-python3"
ARG JAVA_PACKAGES="default-jdk-headless maven unzip"
ARG ELIXIR_PACKAGES="elixir erlang-dev erlang-eunit erlang-hex erlang-ssl erlang-syntax-tools erlang-xmerl"

FROM ${RUST_IMAGE} AS rust-toolchain
FROM ${GO_IMAGE} AS go-toolchain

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
 && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl gcc git libc6-dev make pkgconf tini \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --create-home --uid 10001 kalku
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
RUN apt-get update \
 && apt-get install -y --no-install-recommends ${PYTHON_PACKAGES} \
 && rm -rf /var/lib/apt/lists/*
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

FROM common AS everything
ARG PYTHON_PACKAGES
ARG JAVA_PACKAGES
ARG ELIXIR_PACKAGES
RUN apt-get update \
 && apt-get install -y --no-install-recommends ${PYTHON_PACKAGES} ${JAVA_PACKAGES} ${ELIXIR_PACKAGES} \
 && rm -rf /var/lib/apt/lists/*
COPY --from=rebar /rebar/usr/bin/rebar3 /usr/local/bin/
ENV MIX_REBAR3=/usr/local/bin/rebar3
COPY --from=go-toolchain /usr/local/go /usr/local/go
RUN ln -s /usr/local/go/bin/* /usr/local/bin/
COPY --from=rust-toolchain --chown=kalku /usr/local/rustup /usr/local/rustup
COPY --from=rust-toolchain /usr/local/cargo/bin /usr/local/bin
ENV RUSTUP_HOME=/usr/local/rustup
RUN ln -s /usr/local/rustup /home/kalku/.rustup
COPY --from=build /out/kalku-action /usr/local/bin/
RUN HOME=/tmp/unpack kalku-action __unpack "${KALKU_WORKERS_DIR}" && rm -rf /tmp/* "${KALKU_WORKERS_DIR}/rust/worker-target"

FROM everything AS bot
RUN useradd --create-home --home-dir /var/lib/kalku-bot --uid 10002 kalku-bot
COPY --from=build-bot /out/kalku-bot /usr/local/bin/
USER kalku-bot
ENV KALKU_BOT_DATA_DIR=/var/lib/kalku-bot
VOLUME /var/lib/kalku-bot
EXPOSE 8080
ENTRYPOINT ["/usr/bin/tini", "--", "/usr/local/bin/kalku-bot"]

FROM everything AS action
