package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/test/cluster"
)

func files(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(cluster.Root(), pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return paths
}

// tryManifest applies a manifest, waits until all it holds is ready, and applies it again to no effect.
func tryManifest(t *testing.T, manifest string) *cluster.Space {
	s := space(t)
	kubectl := func(args ...string) string {
		output, err := s.Kubectl(manifest, append(args, "-n", s.Namespace, "-f", "-")...)
		s.Must(err)
		return output
	}
	kubectl("apply")
	kubectl("wait", "--for=condition=Ready", "--timeout="+cluster.Patience.String())
	if output := kubectl("apply"); strings.Count(output, "unchanged") != strings.Count(output, "\n") {
		t.Errorf("applying again: %s", output)
	}
	return s
}

func TestExamples(t *testing.T) {
	for _, path := range files(t, "examples/*.yaml") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			manifest, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			s := tryManifest(t, string(manifest))
			s.Until("a task has succeeded", func() bool {
				done, err := s.Tasks(s.Namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "status.phase=" + string(PhaseSucceeded)})
				return err == nil && len(done.Items) > 0
			})
		})
	}
}

func TestManifestsInTheDocs(t *testing.T) {
	block := regexp.MustCompile("(?s)```yaml\n(apiVersion:.*?)```")
	var found int
	for _, path := range append(files(t, "docs/*.md"), files(t, "README.md")...) {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range block.FindAllStringSubmatch(string(page), -1) {
			found++
			t.Run(filepath.Base(path), func(t *testing.T) { tryManifest(t, match[1]) })
		}
	}
	if found < 3 {
		t.Errorf("found %d manifests, fewer than there are kinds", found)
	}
}
