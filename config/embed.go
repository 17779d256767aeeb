// Package config holds the manifests that install Porpoise. CRDs and roles are generated from the code.
package config

import "embed"

// Manifests are the CRDs and the roles.
//
//go:embed crd/*.yaml rbac/*.yaml
var Manifests embed.FS
