# Fails twice and succeeds at the third attempt, after waits of 1 and 2 seconds.
apiVersion: porpoise.dev/v1alpha1
kind: TaskInstance
metadata:
  name: flaky
spec:
  shell:
    script: |
      echo "attempt $PORPOISE_ATTEMPT of $PORPOISE_TASK"
      test "$PORPOISE_ATTEMPT" -ge 3
  retry: {limit: 2, interval: 1s, backoff: 2}
  timeout: 30s
