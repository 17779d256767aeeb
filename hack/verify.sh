#!/bin/sh
# Fails if a generated file or a module file is out of date. Changes nothing.
set -eu
cd "$(dirname "$0")/.."
fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT
hack/generate.sh "$fresh"
for path in api/v1alpha1/zz_generated.deepcopy.go config/crd config/rbac; do
  diff -ru "$path" "$fresh/$path" || { echo "$path is out of date: run make generate" >&2; exit 1; }
done
for module in . hack/controlplane hack/tools; do
  (cd "$module" && go mod tidy -diff) || { echo "$module/go.mod is out of date: run go mod tidy there" >&2; exit 1; }
done
echo "Generated files are current."
