package e2e

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

func TestAdditionsAreReportedAndRemovedByPolicy(t *testing.T) {
	h := harness.New(t, harness.Private())
	h.Publish("shop", "1.0.0", harness.Templates(rivalWeb, rivalService,
		"{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: web}, spec: {podSelector: {}, policyTypes: [Ingress]}}"))
	r := h.Release("shop", "")
	r.AwaitReady(1)
	h.Kubectl("rollout", "restart", "deployment/web")
	h.Patch("Deployment", "web", "spec: {template: {metadata: {annotations: {mesh: injected}}}}", "mesh-controller")
	healNoDrift(h, r)
	want := map[string]map[string]any{}
	for _, kind := range []string{"Deployment", "Service", "NetworkPolicy"} {
		want[kind] = rivalContent(h.Get(kind, "web"))
	}

	mark := h.Mark()
	h.Patch("Deployment", "web", `spec: {template: {spec: {hostAliases: [{ip: 192.0.2.1, hostnames: [db]}],
		containers: [{name: main, command: [sh], env: [{name: A}, {name: B}, {name: DEBUG, value: "1"}]}]}}}`, "kubectl-edit")
	h.Kubectl("rollout", "pause", "deployment/web")
	h.Patch("Service", "web", "spec: {type: NodePort}", "kubectl-edit")
	h.Patch("NetworkPolicy", "web", "spec: {ingress: [{}]}", "kubectl-edit")
	told := []string{
		"/spec/paused", rivalMain + "/command", rivalMain + "/env/2", "/spec/template/spec/hostAliases", "added by kubectl-edit, kubectl-rollout",
		"Service/web: ", "/spec/type added by kubectl-edit", "NetworkPolicy/web: /spec/ingress added by kubectl-edit",
	}
	if message := r.AwaitCondition(v1.ConditionDrifted, metav1.ConditionTrue, told...); strings.Contains(message, "annotations") {
		t.Errorf("the restart or the controller's annotation is reported: %s", message)
	}
	r.AwaitEvent(v1.EventDriftDetected, "NetworkPolicy/web: /spec/ingress added by kubectl-edit")
	wantNoWrites(t, h.Writes(mark).Except("releases", "events"))

	// They outlast a heal of the same object, a restart and an upgrade, and so does the report.
	h.Kubectl("set", "image", "deployment/web", "main=other")
	h.AwaitField("Deployment", "web", healImage, "sandbox/ok")
	r.AwaitEvent(v1.EventDriftHealed, "image")
	r.Sync()
	h.Operator.Kill()
	h.Operator.Start()
	r.Sync()
	h.Contains(r.Condition(v1.ConditionDrifted).Message, told...)
	r.Force()
	r.AwaitReady(2)
	r.Sync()
	h.Contains(r.Condition(v1.ConditionDrifted).Message, told...)

	r.Patch("drift: {additions: Remove}")
	for kind, content := range want {
		rivalAwaitContent(h, "additions", kind, "web", content)
	}
	r.AwaitCondition(v1.ConditionDrifted, metav1.ConditionFalse)
	healIdle(h, r)
}

func TestSecretKeysFromStringDataAreDroppedAndHealed(t *testing.T) {
	h := harness.New(t)
	secret := func(data string) harness.Files {
		return harness.Templates("{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: " + data + "}")
	}
	h.Publish("shop", "1.0.0", secret("{a: one, b: two}"))
	r := h.Release("shop", "")
	r.AwaitReady(1)
	h.Publish("shop", "2.0.0", secret("{a: one}"))
	r.AwaitReady(2)
	h.WantField("Secret", "db", "data", `{"a":"b25l"}`)
	h.Patch("Secret", "db", "stringData: {a: edited}", "kubectl-edit")
	h.AwaitField("Secret", "db", "data", `{"a":"b25l"}`)
}

func TestDriftModes(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", harness.Templates(harness.ConfigMap("edited", "a"), harness.ConfigMap("deleted", "a")))
	r := h.Release("shop", "drift: {mode: Report}")
	r.AwaitReady(1)
	r.AwaitCondition(v1.ConditionDrifted, metav1.ConditionFalse)
	mark := h.Mark()
	h.Patch("ConfigMap", "edited", "data: {value: b}", "kubectl-edit")
	r.AwaitCondition(v1.ConditionDrifted, metav1.ConditionTrue, "ConfigMap/edited: /data/value changed by kubectl-edit")
	r.AwaitEvent(v1.EventDriftDetected, "ConfigMap/edited")
	r.AwaitReady(1)
	h.Patch("ConfigMap", "edited", "data: {value: a}", "kubectl-edit")
	r.AwaitCondition(v1.ConditionDrifted, metav1.ConditionFalse)
	h.Delete("ConfigMap", "deleted")
	r.AwaitCondition(v1.ConditionDrifted, metav1.ConditionTrue, "ConfigMap/deleted: deleted")
	r.AwaitCondition(v1.ConditionReady, metav1.ConditionFalse, "ConfigMap/deleted")

	r.Patch("drift: {mode: Ignore}")
	r.AwaitCondition(v1.ConditionDrifted, "")
	h.Patch("ConfigMap", "edited", "data: {value: c}", "unseen")
	r.Sync()
	wantEqual(t, "events while drift is ignored", len(r.Events().With(v1.EventDriftDetected, "unseen")), 0)
	wantNoWrites(t, h.Writes(mark).Except("releases", "events"))

	r.Patch("drift: {mode: Heal}")
	h.AwaitField("ConfigMap", "edited", "data.value", "a")
	h.AwaitObject("ConfigMap", "deleted")
	r.AwaitCondition(v1.ConditionDrifted, metav1.ConditionFalse)
	r.AwaitReady(1)
}

func TestIgnoredFieldsAreLeftToOthers(t *testing.T) {
	h := harness.New(t)
	settings := func(name string) string {
		return harness.ConfigMap(name, "{{ .Values.v }}") + "  other: {{ .Values.v }}\n"
	}
	h.Publish("shop", "1.0.0", harness.Values("v: a"), harness.Templates(settings("tuned"), settings("untouched"), settings("strict"), settings("free")))
	r := h.Release("shop", `
		drift:
		  additions: Remove
		  ignore:
		    - {target: {kind: ConfigMap, name: tuned|untouched}, paths: [/data/value, /data/extra]}
		    - {target: {name: free}, paths: [""]}`)
	r.AwaitReady(1)
	h.Patch("ConfigMap", "tuned", "data: {value: theirs, extra: theirs}", "kubectl-edit")
	h.Delete("ConfigMap", "free")
	healNoDrift(h, r)

	h.Patch("ConfigMap", "tuned", "data: {other: theirs}", "kubectl-edit")
	h.Patch("ConfigMap", "strict", "data: {value: theirs}", "kubectl-edit")
	h.AwaitField("ConfigMap", "tuned", "data", `{"extra":"theirs","other":"a","value":"theirs"}`)
	h.AwaitField("ConfigMap", "strict", "data.value", "a")
	for i, value := range []string{"b", "c"} {
		r.Patch("values: {v: " + value + "}")
		r.AwaitReady(2 + i)
		h.WantField("ConfigMap", "tuned", "data", `{"extra":"theirs","other":"`+value+`","value":"theirs"}`)
		h.WantField("ConfigMap", "untouched", "data.value", value)
	}
}

func TestDriftAnnotationHoldsUntilTheNextUpgrade(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", harness.Templates(harness.ConfigMap("settings", "a")))
	r := h.Release("shop", "")
	r.AwaitReady(1)
	h.Kubectl("annotate", "configmap/settings", v1.AnnotationDrift+"=Ignore")
	h.Patch("ConfigMap", "settings", "data: {value: hotfix}", "kubectl-edit")
	healNoDrift(h, r)
	h.WantField("ConfigMap", "settings", "data.value", "hotfix")

	r.Force()
	r.AwaitReady(2)
	h.WantField("ConfigMap", "settings", "data.value", "a")
	h.WantField("ConfigMap", "settings", `metadata.annotations.windvane\.dev/drift`, "")
	h.Patch("ConfigMap", "settings", "data: {value: again}", "kubectl-edit")
	h.AwaitField("ConfigMap", "settings", "data.value", "a")
}

func TestFieldThatAPersonAlsoAppliedOutlivesTheChart(t *testing.T) {
	h := harness.New(t)
	both := harness.ConfigMap("settings", "a") + "  old: x\n"
	h.Publish("shop", "1.0.0", harness.Templates(both))
	r := h.Release("shop", "")
	r.AwaitReady(1)
	h.Kubectl("apply", "--server-side", "-f", h.Files(harness.Files{"settings.yaml": both}))
	healNoDrift(h, r)
	h.Publish("shop", "2.0.0", harness.Templates(harness.ConfigMap("settings", "a")))
	r.AwaitReady(2)
	h.WantField("ConfigMap", "settings", "data.old", "x")
	r.AwaitCondition(v1.ConditionDrifted, metav1.ConditionTrue, "/data/old added by kubectl")
}
