version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - exhaustive
    - gocritic
    - misspell
    - nilnesserr
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
    - depguard
  settings:
    errcheck:
      # Files that hold data are written with os.WriteFile; the others are pipes, logs and reads.
      exclude-functions: [(*os.File).Close, fmt.Fprintf, fmt.Fprintln]
    depguard:
      rules:
        api:
          files: ["**/api/**"]
          allow: [$gostd, k8s.io/apimachinery, k8s.io/api]
        engine:
          files: ["**/executor/**"]
          deny:
            - {pkg: sigs.k8s.io/controller-runtime, desc: the engine is a plain library}
            - {pkg: porpoise.dev/porpoise/controllers, desc: the engine is a plain library}
        decisions:
          files: ["**/internal/{dispatch,firing,health,lifecycle,roster,scaling,times,trigger}/**"]
          deny:
            - {pkg: k8s.io/client-go, desc: decisions do no I/O}
            - {pkg: sigs.k8s.io/controller-runtime, desc: decisions do no I/O}
            - {pkg: porpoise.dev/porpoise/controllers, desc: decisions do no I/O}
            - {pkg: porpoise.dev/porpoise/internal/kube, desc: decisions do no I/O}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [porpoise.dev/porpoise]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
