# "goreleaser release" on a tag builds the archives. .ci/release tries the Linux one.
version: 2
project_name: stagebar

builds:
  - id: linux
    <<: &command
      main: ./cmd/stagebar
      env: [CGO_ENABLED=0]
      # Go stamps the version and the commit, even where GOFLAGS has turned that off.
      flags: [-trimpath, -buildvcs=true]
      ldflags: [-s -w]
      mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64]
  - id: others
    <<: *command
    targets: [linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    skip: '{{ isEnvSet "STAGEBAR_LINUX_ONLY" }}'

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, CHANGELOG.md, docs]

changelog:
  sort: asc
