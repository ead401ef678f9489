//go:build corpus

package weave

import (
	"os"
	"path/filepath"

	"windvane.dev/windvane/test/harness"
)

// With this tag, all tests run against the CRDs in a clone of pipeline-controller.
func init() {
	prepare = func(h *harness.H) {
		config := filepath.Join(os.Getenv("WINDVANE_WEAVE"), "config")
		h.Kubectl("replace", "--filename", filepath.Join(config, "crd/bases/pipelines.weave.works_pipelines.yaml"))
		h.Kubectl("create", "--filename", filepath.Join(config, "testdata/crds/gitops_cluster.yaml"))
	}
}
