# Runs every five seconds. After an outage of over a minute, only the latest missed time runs.
apiVersion: porpoise.dev/v1alpha1
kind: Schedule
metadata:
  name: orders
spec:
  cron: "0/5 * * * * ?"
  timeZone: Asia/Shanghai
  misfire: {policy: FireOnce, threshold: 60s}
  taskTemplate:
    spec:
      shell:
        script: echo "loaded=$PORPOISE_SCHEDULED_TIME" >> "$PORPOISE_OUTPUTS"
