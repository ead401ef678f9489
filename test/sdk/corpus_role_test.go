//go:build corpus

package sdk

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-helpers/auth/rbac/validation"

	"windvane.dev/windvane/test/harness"
)

// TestScaffoldedRoles holds each chart's role against what the helm CLI renders, with the defaults and
// with each ci/*.yaml. It fails for the defaults, and counts the rest: values can bring objects and rules of their own.
func TestScaffoldedRoles(t *testing.T) {
	h := harness.Bare(t)
	charts, err := filepath.Glob(filepath.Join(os.Getenv("WINDVANE_CORPUS"), "*", "Chart.yaml"))
	h.Must(err)
	var scaffolded, renders, covered int
	for _, file := range charts {
		dir, project := filepath.Dir(file), t.TempDir()
		if chart, err := loader.Load(dir); err != nil || len(chart.Dependencies()) < len(chart.Metadata.Dependencies) {
			t.Logf("%s is left out: its dependencies are not in place", filepath.Base(dir))
			continue
		}
		h.Windvane("scaffold", project, "--chart", dir, "--group", "example.com", "--kind", "App")
		h.Kubectl("apply", "--dry-run=server", "-f", filepath.Join(project, "config/crd.yaml"), "-f", filepath.Join(project, "config/role.yaml"))
		text, err := os.ReadFile(filepath.Join(project, "config/role.yaml"))
		h.Must(err)
		held := rulesOf(h, h.Parse(string(text))[0])
		scaffolded++
		samples, err := filepath.Glob(filepath.Join(dir, "ci", "*.yaml"))
		h.Must(err)
		for _, values := range append(samples, os.DevNull) {
			manifest, err := h.Try("helm", "template", "shop", dir, "--include-crds", "--values", values)
			if err != nil {
				continue
			}
			renders++
			switch lacking := uncovered(h, held, manifest); {
			case lacking == "":
				covered++
			case values == os.DevNull:
				t.Errorf("%s lacks %s", filepath.Base(dir), lacking)
			default:
				t.Logf("%s with %s lacks %s", filepath.Base(dir), filepath.Base(values), lacking)
			}
		}
	}
	if t.Logf("%d charts; their roles cover %d of %d renders", scaffolded, covered, renders); renders == 0 {
		t.Error("nothing was rendered")
	}
}

func uncovered(h *harness.H, held []rbacv1.PolicyRule, manifest string) string {
	var needed []rbacv1.PolicyRule
	for _, object := range h.Parse(manifest) {
		kind := object.GroupVersionKind()
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		needed = append(needed, rbacv1.PolicyRule{APIGroups: []string{kind.Group}, Resources: []string{resource.Resource}, Verbs: []string{"create"}})
		if kind.Group == rbacv1.GroupName {
			needed = append(needed, rulesOf(h, object)...)
		}
	}
	_, lacking := validation.Covers(held, needed)
	var names []string
	for _, rule := range lacking {
		names = append(names, fmt.Sprint(rule.APIGroups, rule.Resources, rule.ResourceNames, rule.NonResourceURLs))
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
}

func rulesOf(h *harness.H, role *unstructured.Unstructured) []rbacv1.PolicyRule {
	var parsed rbacv1.ClusterRole
	h.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{"rules": role.Object["rules"]}, &parsed))
	return parsed.Rules
}
