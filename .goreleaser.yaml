# Builds and packs. The release workflow publishes, once it has pinned what was built.
version: 2
project_name: kalku

builds:
  - &program
    id: kalku
    main: ./cmd/kalku
    binary: kalku
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -X github.com/kalku/action/internal/version.release=v{{ .Version }}"]
  - <<: *program
    id: action
    main: ./cmd/action
    binary: kalku-action

archives:
  - id: kalku
    ids: [kalku]
    name_template: kalku-{{ .Os }}-{{ .Arch }}
    files: [LICENSE, README.md, docs/*]
  # What host/install.sh downloads.
  - id: action
    ids: [action]
    formats: [binary]
    name_template: kalku-action-{{ .Os }}-{{ .Arch }}

checksum:
  name_template: checksums.txt

changelog:
  disable: true
