version: "2"
run:
  build-tags: [e2e]
  allow-serial-runners: true
linters:
  enable: [bodyclose, depguard, errorlint, gocritic, godot, misspell, nilerr, revive, sloglint, unconvert, usetesting]
  settings:
    errcheck:
      exclude-functions: [(io.Closer).Close, (*archive/zip.ReadCloser).Close, (*go.etcd.io/bbolt.DB).Close, (*os.File).Close, (*github.com/sluice/sluice/store.Store).Close, (net.Listener).Close, (*github.com/gorilla/websocket.Conn).Close, os.RemoveAll, fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    # Imports run down this list only. Each rule keeps a layer from all those below it.
    depguard:
      rules:
        below-cli:
          files: ["$all", "!**/internal/cli/**", "!**/main.go", "!**/internal/sandbox/**", "!$test"]
          deny:
            - pkg: github.com/sluice/sluice/internal/cli
        below-demo:
          files: ["$all", "!**/internal/cli/**", "!**/internal/demo/**", "!**/main.go", "!**/internal/sandbox/**", "!$test"]
          deny:
            - pkg: github.com/sluice/sluice/internal/demo
            - pkg: github.com/sluice/sluice/internal/sandbox
        below-app:
          files: ["$all", "!**/internal/cli/**", "!**/internal/demo/**", "!**/internal/app/**", "!**/main.go", "!**/internal/sandbox/**", "!$test"]
          deny:
            - pkg: github.com/sluice/sluice/internal/app
        below-bot:
          files: ["$all", "!**/internal/cli/**", "!**/internal/demo/**", "!**/internal/app/**", "!**/bot/**", "!**/main.go", "!**/internal/sandbox/**", "!$test"]
          deny:
            - pkg: github.com/sluice/sluice/bot
        below-commands:
          files: ["$all", "!**/internal/cli/**", "!**/internal/demo/**", "!**/internal/app/**", "!**/bot/**", "!**/commands/**", "!**/main.go", "!**/internal/sandbox/**", "!$test"]
          deny:
            - pkg: github.com/sluice/sluice/commands
        below-runbooks:
          files: ["$all", "!**/internal/cli/**", "!**/internal/demo/**", "!**/internal/app/**", "!**/bot/**", "!**/commands/**", "!**/runbooks/**", "!**/main.go", "!**/internal/sandbox/**", "!$test"]
          deny:
            - pkg: github.com/sluice/sluice/runbooks
        below-store:
          files: ["$all", "!**/internal/cli/**", "!**/internal/demo/**", "!**/internal/app/**", "!**/bot/**", "!**/commands/**", "!**/runbooks/**", "!**/store/**", "!**/main.go", "!**/internal/sandbox/**", "!$test"]
          deny:
            - pkg: github.com/sluice/sluice/store
        below-clients:
          files: ["$all", "!**/internal/cli/**", "!**/internal/demo/**", "!**/internal/app/**", "!**/bot/**", "!**/commands/**", "!**/runbooks/**", "!**/store/**", "!**/internal/fleet/**", "!**/internal/access/**", "!**/internal/cluster/**", "!**/internal/aks/**", "!**/internal/prometheus/**", "!**/internal/gitops/**", "!**/main.go", "!**/internal/sandbox/**", "!$test"]
          deny:
            - pkg: github.com/sluice/sluice/internal/fleet
            - pkg: github.com/sluice/sluice/internal/access
            - pkg: github.com/sluice/sluice/internal/cluster
            - pkg: github.com/sluice/sluice/internal/aks
            - pkg: github.com/sluice/sluice/internal/prometheus
            - pkg: github.com/sluice/sluice/internal/gitops
        below-snapshot:
          files: ["$all", "!**/internal/cli/**", "!**/internal/demo/**", "!**/internal/app/**", "!**/bot/**", "!**/commands/**", "!**/runbooks/**", "!**/store/**", "!**/internal/fleet/**", "!**/internal/access/**", "!**/internal/cluster/**", "!**/internal/aks/**", "!**/internal/prometheus/**", "!**/internal/gitops/**", "!**/internal/snapshot/**", "!**/main.go", "!**/internal/sandbox/**", "!$test"]
          deny:
            - pkg: github.com/sluice/sluice/internal/snapshot
        pure:
          files: ["**/runbooks/diagnose/**", "**/runbooks/forecast/**", "**/runbooks/doctor/**", "!$test"]
          deny:
            - pkg: github.com/sluice/sluice/store
            - pkg: github.com/sluice/sluice/internal/fleet
            - pkg: github.com/sluice/sluice/internal/cluster
            - pkg: github.com/sluice/sluice/internal/aks
            - pkg: github.com/sluice/sluice/runbooks/change
            - pkg: net/http
        slack:
          files: ["$all", "!**/bot/**", "!$test"]
          deny:
            - pkg: github.com/slack-go/slack
        sandbox:
          files: ["**/internal/sandbox/**", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/sluice/sluice/
          allow:
            - github.com/sluice/sluice/internal/sandbox
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
