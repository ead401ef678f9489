// Package promises holds Windvane to docs/compatibility.md: what users have stored or written against keeps working.
package promises

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

var (
	update = flag.Bool("update", false, "add what is new to testdata/surface.txt")
	freeze = flag.String("freeze", "", "write what this version stores to testdata/stored/NAME.yaml")
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

const instanceKind = "Shop.shops.example.com"

// estate is a cluster with a release in each state that takes remembering. Its names are fixed, since ledgers hold them.
type estate struct {
	*harness.H
	// amnesic is set once the ledgers are lost.
	amnesic bool
}

// newEstate has only the charts. Files in testdata/stored were made from them, so they never change.
func newEstate(t *testing.T) estate {
	h := harness.New(t, harness.PrivateCluster()).In("team")
	h.In("").Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: h.Namespace}})
	for _, version := range []string{"1.0.0", "2.0.0"} {
		h.Publish("shop", version, harness.Values("edition: 1\nimage: sandbox/ok"), harness.Templates(
			harness.ScaledDeployment("{{ .Release.Name }}", "{{ .Values.image }}", "1"),
			harness.ConfigMap("{{ .Release.Name }}", "{{ .Chart.Version }} {{ .Values.edition }}"),
			harness.ConfigMap("{{ .Release.Name }}-random", "{{ randAlphaNum 8 }}"),
			harness.HookJob("{{ .Release.Name }}-migrate", "pre-install,pre-upgrade,pre-rollback", "sandbox/ok", "helm.sh/hook-delete-policy: hook-succeeded"),
		))
	}
	t.Cleanup(func() {
		if log := h.Operator.Log(); t.Failed() {
			t.Log(log[max(0, len(log)-8000):])
		}
	})
	return estate{H: h}
}

func (e estate) populate() {
	e.Secret("settings", map[string][]byte{"values.yaml": []byte("edition: 7")})
	first := func(name, more string) *harness.Release {
		return e.Release(name, "source: {interval: 1h, helm: {chart: shop, version: 1.0.0}}\n"+more)
	}
	releases := []*harness.Release{
		first("patched", `valuesFrom: [{kind: Secret, name: settings}]`+"\n"+`patches: [{target: {kind: Deployment}, patch: '[{op: add, path: /spec/paused, value: false}]'}]`),
		first("forced", ""), first("pinned", ""), first("suspended", ""), first("dev", ""), first("prod", ""),
	}
	for _, r := range releases {
		r.AwaitReady(1)
	}
	e.Apply(fmt.Sprintf(`{apiVersion: windvane.dev/v1, kind: ChartAPI, metadata: {name: shop}, spec: {
		api: {group: shops.example.com, version: v1, kind: Shop}, source: {interval: 1h, helm: {url: %q, chart: shop, version: 1.0.0}}}}`, e.Repo.URL))
	pipeline := e.Pipeline("shop", "{app: {name: shop}, environments: [{name: dev, targets: [{name: dev}]}, {name: prod, targets: [{name: prod}]}]}")
	pipeline.AwaitRunning("prod", "1.0.0")

	for _, name := range []string{"patched", "pinned", "dev"} {
		e.Existing(name).Patch("source: {helm: {version: 2.0.0}}")
	}
	e.Existing("forced").Force()
	e.Existing("suspended").Patch("{suspend: true, values: {edition: 2}}")
	e.Existing("pinned").AwaitReady(2)
	e.Existing("pinned").Annotate(v1.AnnotationRollbackTo, "1")
	e.AwaitField("ChartAPI", "shop", `status.conditions[?(@.type=="Ready")].status`, "True")
	e.Apply("{apiVersion: shops.example.com/v1, kind: Shop, metadata: {name: corner}, spec: {edition: 3}}")
	e.awaitRest()
}

// revisions are those that the estate rests at.
var revisions = map[string]int{"patched": 2, "forced": 2, "pinned": 3, "suspended": 1, "dev": 2, "prod": 2}

// awaitRest returns once the present process has looked at everything.
func (e estate) awaitRest() {
	e.T.Helper()
	for name, revision := range revisions {
		r := e.Existing(name)
		if name == "suspended" {
			r.AwaitCondition(v1.ConditionSuspended, "True")
			continue
		} else if name == "pinned" && e.amnesic {
			// No render can confirm the record of an older spec.
			r.AwaitReason("RollbackRefused", "its ledger is lost")
			continue
		}
		r.AwaitReady(revision)
		r.Sync()
		r.AwaitReady(revision)
	}
	e.AwaitField(instanceKind, "corner", `status.conditions[?(@.type=="Ready")].status`, "True")
	e.Eventually("a pass over each release", func() bool { n, _ := e.Operator.Metric("windvane_releases"); return int(n) == len(revisions)+1 })
	e.AwaitField("Pipeline", "shop", "status.environments[*].current.version", "2.0.0 2.0.0")
}

// facts are what a needless revision, a render or a promotion would change.
func (e estate) facts() (facts []string) {
	for _, record := range e.List("Secret", "owner=helm") {
		facts = append(facts, record.GetName()+" "+record.GetLabels()["status"]+"\n"+harness.DecodeRecord(&record).Manifest)
	}
	for kind, path := range map[string]string{"ConfigMap": "data.value", "Deployment": "spec", "Release": "spec"} {
		for _, object := range e.List(kind, "") {
			facts = append(facts, kind+"/"+object.GetName()+" "+e.FieldOf(&object, path))
		}
	}
	slices.Sort(facts)
	return facts
}

// unmoved stops the operator for a mishap, and requires that it then changes nothing, and still heals.
func (e estate) unmoved(what string, mishap func()) {
	e.T.Helper()
	e.Operator.Kill()
	mishap()
	before, mark := e.facts(), e.Mark()
	e.Operator.Start()
	e.awaitRest()
	for _, name := range []string{"patched-random", "pinned-random"} {
		if name != "pinned-random" || !e.amnesic {
			e.Delete("ConfigMap", name)
			e.AwaitObject("ConfigMap", name)
		}
	}
	if diff := cmp.Diff(before, e.facts()); diff != "" {
		e.T.Fatalf("%s (-before +after):\n%s", what, diff)
	}
	if hooks := e.Writes(mark).To("jobs"); len(hooks) > 0 {
		e.T.Fatalf("%s, hooks ran:\n%s", what, hooks)
	}
	if drifted := e.Kubectl("get", "releases", "-o", `jsonpath={.items[*].status.conditions[?(@.type=="Drifted")].status}`); strings.Contains(drifted, "True") {
		e.T.Errorf("%s, releases have drifted:\n%s", what, e.Kubectl("get", "releases", "-o", "yaml"))
	}
}
