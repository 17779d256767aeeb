# One task. Read its result with: kubectl get ti hello -o jsonpath='{.status.outputs}'
apiVersion: porpoise.dev/v1alpha1
kind: TaskInstance
metadata:
  name: hello
spec:
  shell:
    script: echo "greeting=hello, $name" >> "$PORPOISE_OUTPUTS"
  params:
    name: world
