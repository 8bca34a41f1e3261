version: 2
project_name: sluice

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/sluice/sluice/internal/app.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files: ["*.md", docs, deploy/azure, deploy/chart, deploy/*.yaml]

checksum:
  name_template: checksums.txt

changelog:
  disable: true # CHANGELOG.md is the one that people read.
