#!/bin/sh
# Writes the generated files below the directory given, laid out as in the repository.
set -eu
out=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."
generate=$(cd hack/tools && go tool -n controller-gen)
rm -f "$out"/config/crd/*.yaml "$out"/config/rbac/*.yaml
"$generate" object paths=./api/... output:object:dir="$out/api/v1alpha1"
# The one floating-point field is retry.backoff.
"$generate" crd:allowDangerousTypes=true paths=./api/... output:crd:dir="$out/config/crd"
"$generate" rbac:roleName=porpoise-manager,fileName=manager.yaml paths=./controllers output:rbac:dir="$out/config/rbac"
"$generate" rbac:roleName=porpoise-worker,fileName=worker.yaml paths=./internal/worker output:rbac:dir="$out/config/rbac"
