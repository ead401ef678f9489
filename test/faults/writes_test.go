package faults

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

// hooked has a workload, an object that each edition replaces, and for every action a Job, a Pod and a plain object as hooks.
func hooked() harness.Files {
	const before, after = "pre-install,pre-upgrade,pre-rollback,pre-delete", "post-install,post-upgrade,post-rollback,post-delete"
	return harness.Chart("shop", "1.0.0", harness.Values("edition: 1"), harness.Templates(
		harness.ScaledDeployment("{{ .Release.Name }}-web", "sandbox/ok", "{{ .Values.edition }}"),
		harness.ConfigMap("{{ .Release.Name }}-edition-{{ .Values.edition }}", "x"),
		harness.Annotated(harness.ConfigMap("{{ .Release.Name }}-script", "x"), "helm.sh/hook: "+before, `helm.sh/hook-weight: "-1"`),
		harness.HookJob("{{ .Release.Name }}-migrate", before, "sandbox/ok", "helm.sh/hook-delete-policy: hook-succeeded"),
		harness.Annotated(`
			apiVersion: v1
			kind: Pod
			metadata:
			  name: {{ .Release.Name }}-announce
			spec: {restartPolicy: Never, containers: [{name: main, image: sandbox/ok}]}`, "helm.sh/hook: "+after),
	))
}

const ofShop = "source: {interval: 1h, helm: {chart: shop, version: 1.0.0}}"

// readyAt returns the Releases that are ready, with their revisions. Those that are not have -1.
func readyAt(h *harness.H) map[string]int {
	var list v1.ReleaseList
	h.Must(h.Client.List(h.T.Context(), &list, client.InNamespace(h.Namespace)))
	revisions := map[string]int{}
	for _, r := range list.Items {
		if revisions[r.Name] = -1; r.Status.ObservedGeneration == r.Generation && meta.IsStatusConditionTrue(r.Status.Conditions, v1.ConditionReady) {
			revisions[r.Name] = r.Status.Revision
		}
	}
	return revisions
}

// reaches is the end of a stage. A lane that is gone has the revision 0.
func reaches(h *harness.H, revision int) func() func(string) bool {
	return func() func(string) bool {
		revisions := readyAt(h)
		return func(lane string) bool { return revisions[lane] == revision }
	}
}

func TestEachWriteOfALife(t *testing.T) {
	s := newSweep(t, &tripwire{})
	h := s.h
	h.Repo.Publish(hooked())
	s.run(func([]string) {},
		stage{"install", func(lane string) { h.Release(lane, ofShop) }, reaches(h, 1)},
		stage{"upgrade", func(lane string) { h.Existing(lane).Patch("values: {edition: 2}") }, reaches(h, 2)},
		stage{"rollback", func(lane string) { h.Existing(lane).Annotate(v1.AnnotationRollbackTo, "1") }, reaches(h, 3)},
		stage{"uninstall", func(lane string) { h.Existing(lane).Delete() }, reaches(h, 0)},
	)
	for _, left := range slices.Concat(h.List("Secret", ""), h.List("Job", ""), h.In(h.Operator.SystemNamespace).List("Secret", "")) {
		t.Errorf("%s/%s is left over", left.GetKind(), left.GetName())
	}
}

func TestEachWriteOfATakeover(t *testing.T) {
	s := newSweep(t, &tripwire{})
	h := s.h
	h.Repo.Publish(hooked())
	chart := h.Files(hooked())
	s.run(func(lanes []string) {
		for _, lane := range lanes {
			h.Helm("install", lane, chart, "--no-hooks", "--disable-openapi-validation")
		}
	}, stage{"takeover", func(lane string) { h.Release(lane, ofShop) }, reaches(h, 1)})
}

// The writes are the pipeline's own: its ledger and status, the Job of its check, and the patch of its target.
func TestEachWriteOfAPromotion(t *testing.T) {
	s := newSweep(t, &tripwire{counts: func(r *http.Request) bool {
		_, write := describe(r)
		return r.URL.Query().Get("fieldManager") == "windvane-pipeline" || strings.Contains(write, "pipeline") || strings.Contains(write, " jobs")
	}})
	h := s.h
	for _, version := range []string{"1.0.0", "2.0.0"} {
		h.Publish("shop", version, harness.Templates(
			harness.ConfigMap("{{ .Release.Name }}", "{{ .Chart.Version }}"),
			harness.Annotated(harness.ConfigMap("{{ .Release.Name }}-script", "x"), "helm.sh/hook: pre-upgrade")))
	}
	passed := func(version string) func() func(string) bool {
		return func() func(string) bool {
			var list v1.PipelineList
			h.Must(h.Client.List(t.Context(), &list, client.InNamespace(h.Namespace)))
			return func(lane string) bool {
				return slices.ContainsFunc(list.Items, func(p v1.Pipeline) bool { return p.Name == lane && rests(p, version) })
			}
		}
	}
	s.run(func(lanes []string) {
		for _, lane := range lanes {
			h.Release(lane+"-dev", ofShop)
			h.Release(lane+"-prod", ofShop)
		}
		for _, lane := range lanes {
			h.Existing(lane + "-dev").AwaitReady(1)
			h.Existing(lane + "-prod").AwaitReady(1)
			h.Pipeline(lane, fmt.Sprintf(`
				app: {name: shop}
				environments:
				- {name: dev, targets: [{name: %[1]s-dev}], exit: {checks: [{name: smoke, job: {image: sandbox/ok}}]}}
				- {name: prod, targets: [{name: %[1]s-prod}]}`, lane))
		}
		h.Eventually("the pipelines to rest", func() bool {
			ended := passed("1.0.0")()
			return !slices.ContainsFunc(lanes, func(lane string) bool { return !ended(lane) })
		})
	}, stage{"promotion", func(lane string) { h.Existing(lane + "-dev").Patch("source: {helm: {version: 2.0.0}}") }, passed("2.0.0")})
}

// rests says whether every environment runs a version, and waits for nothing.
func rests(p v1.Pipeline, version string) bool {
	return len(p.Status.Environments) > 0 && !slices.ContainsFunc(p.Status.Environments, func(e v1.EnvironmentStatus) bool {
		return e.Current == nil || e.Current.Version != version || e.WaitingFor != "" || !e.Targets[0].Ready
	})
}
