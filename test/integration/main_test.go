// Package integration tests Porpoise as its users meet it, on one cluster with a namespace for each test.
package integration

import (
	"fmt"
	"os"
	"testing"

	"porpoise.dev/porpoise/test/cluster"
)

var shared *cluster.Cluster

func TestMain(m *testing.M) {
	var err error
	if shared, err = cluster.Start(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	if code != 0 {
		fmt.Printf("porpoise local:\n%s\nmanager:\n%s\nworkers:\n%s", shared.Output(), shared.Log("manager"), shared.Log("worker"))
	}
	if err := shared.Close(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func space(t *testing.T) *cluster.Space {
	t.Helper()
	t.Parallel()
	return shared.Space(t)
}
