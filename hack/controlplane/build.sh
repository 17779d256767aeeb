#!/bin/sh
# Puts etcd, kube-apiserver, kubectl and the collector into the directory given. They are built from Go
# modules once and cached. KUBEBUILDER_ASSETS names a directory to take the first three from instead.
set -eu
mkdir -p "$1"
target=$(cd "$1" && pwd)
assets=${KUBEBUILDER_ASSETS:+$(realpath -m "$KUBEBUILDER_ASSETS")}
cd "$(dirname "$0")"
key=$({ cat go.mod build.sh collector/*.go; go env GOOS GOARCH; } | cksum | cut -d' ' -f1)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/porpoise/controlplane-$key

build() { # build PACKAGE...: one go command keeps every core busy
  version=$(sed -n 's|^\tk8s.io/kubernetes \(v[^ ]*\).*|\1|p' go.mod)
  minor=${version#v1.}
  flags="-s -w"
  for package in k8s.io/component-base/version k8s.io/client-go/pkg/version; do
    flags="$flags -X $package.gitVersion=$version -X $package.gitMajor=1 -X $package.gitMinor=${minor%%.*}"
  done
  mkdir -p "$cache"
  draft=$(mktemp -d "$cache/draft.XXXXXX")
  trap 'rm -rf "$draft"' EXIT
  go mod download 2>&1 | sed '/^go: downloading/d'
  go build -ldflags "$flags" -o "$draft/" "$@"
  [ ! -e "$draft/server" ] || mv "$draft/server" "$draft/etcd"
  mv "$draft"/* "$cache/"
}

if [ -z "$assets" ] && ! [ -x "$cache/etcd" -a -x "$cache/kube-apiserver" -a -x "$cache/kubectl" -a -x "$cache/collector" ]; then
  echo "Building etcd and kube-apiserver from source. This takes about 5 minutes on two cores, once: they are kept in $cache."
  build go.etcd.io/etcd/server/v3 k8s.io/kubernetes/cmd/kube-apiserver k8s.io/kubernetes/cmd/kubectl ./collector
elif [ ! -x "$cache/collector" ]; then
  echo "Building the garbage collector from source. This takes about 2 minutes on two cores, once."
  build ./collector
fi

for program in "${assets:-$cache}/etcd" "${assets:-$cache}/kube-apiserver" "${assets:-$cache}/kubectl" "$cache/collector"; do
  [ -x "$program" ] || { echo "$program is missing: KUBEBUILDER_ASSETS must hold etcd, kube-apiserver and kubectl" >&2; exit 1; }
  cmp -s "$program" "$target/${program##*/}" || install "$program" "$target/"
done
