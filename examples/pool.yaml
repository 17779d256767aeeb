# A pool that runs two tasks at a time and has no worker while idle, and a task for it.
apiVersion: porpoise.dev/v1alpha1
kind: ExecutorPool
metadata:
  name: reports
spec:
  slots: 2
  minWorkers: 0
---
apiVersion: porpoise.dev/v1alpha1
kind: TaskInstance
metadata:
  name: monthly-report
spec:
  pool: reports
  priority: 10
  shell:
    script: |
      #!/bin/sh
      echo "pages=12" >> "$PORPOISE_OUTPUTS"
