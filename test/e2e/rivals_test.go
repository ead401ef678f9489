package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

// rivalWeb has one of each field that an edit can contradict. It runs no pod, so edits cost nothing.
const rivalWeb = `
	apiVersion: apps/v1
	kind: Deployment
	metadata: {name: web, labels: {tier: front}}
	spec:
	  replicas: 0
	  selector: {matchLabels: {app: web}}
	  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}
	  template:
	    metadata: {labels: {app: web}}
	    spec:
	      containers:
	        - name: main
	          image: sandbox/ok
	          args: [serve]
	          env: [{name: A, value: a}, {name: B, value: b}]
	          ports: [{name: http, containerPort: 80}]
	          readinessProbe: {httpGet: {path: /, port: http}}
	        - {name: side, image: sandbox/ok}
	      volumes: [{name: cache, emptyDir: {}}]`

const (
	rivalService = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{name: http, port: 80}]}}"
	rivalMain    = "/spec/template/spec/containers/0"
)

// rivalContent is what an object says, without what the cluster notes on it.
func rivalContent(object *unstructured.Unstructured) map[string]any {
	if object == nil {
		return nil
	}
	content := object.DeepCopy().Object
	delete(content, "status")
	annotations := object.GetAnnotations()
	delete(annotations, "deployment.kubernetes.io/revision")
	delete(annotations, "kubectl.kubernetes.io/last-applied-configuration")
	content["metadata"] = map[string]any{"labels": object.GetLabels(), "annotations": annotations}
	return content
}

func rivalAwaitContent(h *harness.H, after, kind, name string, want map[string]any) {
	h.T.Helper()
	h.Await(kind+"/"+name+" to be restored after "+after, func() error {
		if diff := cmp.Diff(want, rivalContent(h.Get(kind, name))); diff != "" {
			return fmt.Errorf("it differs (-want +got):\n%s", diff)
		}
		return nil
	})
}

func TestEachWayOfEditingIsUndone(t *testing.T) {
	h := harness.New(t)
	typed, loose := "Typed."+h.Group, "Loose."+h.Group
	h.Publish("shop", "1.0.0", harness.Templates(rivalWeb, rivalService,
		driftCRD(h, "Typed", "{size: {type: integer}, tags: {type: array, items: {type: string}}}"), h.Custom("Typed", "web", "{size: 1, tags: [a]}"),
		h.CRD("Loose"), h.Custom("Loose", "web", "{size: 1, tags: [a]}")))
	r := h.Release("shop", "source: {interval: 1h}")
	r.AwaitReady(1)

	kubectl := func(line string) func(string) { return func(string) { h.Kubectl(strings.Fields(line)...) } }
	patch := func(text string) func(string) {
		return func(kind string) { h.Patch(kind, "web", text, "kubectl-edit") }
	}
	swap := func(remove, add, value string) func(string) {
		return patch(fmt.Sprintf("[{op: remove, path: %s}, {op: add, path: %s, value: %s}]", remove, add, value))
	}
	// fromFile gives kubectl the manifest or a dump, with another image.
	fromFile := func(dump bool, line string) func(string) {
		return func(kind string) {
			text := strings.Replace(harness.Dedent(rivalWeb), "{name: web,", "{name: web, annotations: {bystander: stays},", 1)
			if live := h.Get(kind, "web"); dump {
				live.SetResourceVersion("")
				live.SetUID("")
				if strings.Contains(line, "server-side") {
					live.SetManagedFields(nil)
				}
				data, err := json.Marshal(live)
				h.Must(err)
				text = string(data)
			}
			dir := h.Files(harness.Files{"web.yaml": strings.ReplaceAll(text, "sandbox/ok", "other")})
			// A replace reads the version first, and loses if the Deployment's status is written just then.
			h.Eventually("kubectl "+line+" to meet no other write", func() bool {
				_, err := h.Try("kubectl", append(strings.Fields(line), "-f", filepath.Join(dir, "web.yaml"))...)
				if err != nil && !strings.Contains(err.Error(), "the object has been modified") {
					t.Fatal(err)
				}
				return err == nil
			})
		}
	}
	for _, row := range []struct {
		name, kind string
		edit       func(kind string)
		told       string
	}{
		{"set image", "Deployment", kubectl("set image deployment/web main=other"), rivalMain + "/image changed by kubectl-set"},
		{"scale", "Deployment", kubectl("scale deployment/web --replicas=1"), "/spec/replicas changed by kubectl"},
		{"replace", "Deployment", fromFile(false, "replace"), "changed by kubectl-replace"},
		{"apply", "Deployment", fromFile(false, "apply"), "changed by kubectl-client-side-apply"},
		{"rollout undo", "Deployment", func(string) {
			// The edits above may have been undone before the controller saw any of them.
			r.Patch("suspend: true")
			r.AwaitCondition(v1.ConditionSuspended, metav1.ConditionTrue)
			h.Kubectl("set", "image", "deployment/web", "main=other")
			h.Eventually("an older template", func() bool { return len(h.List("ReplicaSet", "app=web")) > 1 })
			r.Patch("suspend: false")
			h.AwaitField("Deployment", "web", healImage, "sandbox/ok")
			h.Eventually("the controller", func() bool {
				web := h.Get("Deployment", "web")
				return h.FieldOf(web, "status.observedGeneration") == h.FieldOf(web, "metadata.generation")
			})
			h.Kubectl("rollout", "undo", "deployment/web")
		}, "image changed by kubectl"},
		{"removing a variable", "Deployment", kubectl("set env deployment/web -c main A-"), rivalMain + "/env changed"},
		{"removing a label", "Deployment", kubectl("label deployment/web tier-"), "/metadata/labels/tier changed"},
		{"appending to args", "Deployment", patch("[{op: add, path: " + rivalMain + "/args/-, value: debug}]"), rivalMain + "/args changed by kubectl-edit"},
		{"reordering env", "Deployment", patch("[{op: move, from: " + rivalMain + "/env/1, path: " + rivalMain + "/env/0}]"), rivalMain + "/env/0/name"},
		{"reordering containers", "Deployment", patch("[{op: move, from: /spec/template/spec/containers/1, path: " + rivalMain + "}]"), rivalMain + "/args, "},
		{"applying under our name", "Deployment", fromFile(true, "apply --server-side --force-conflicts --field-manager=windvane"), "containers/1/image changed"},
		{"clearing managedFields", "Deployment", patch("[{op: replace, path: /metadata/managedFields, value: [{}]}, {op: replace, path: " + rivalMain + "/env/0/value, value: x}]"), "web: " + rivalMain + "/env/0/value changed"},
		{"a typed custom resource", typed, patch("spec: {size: 2, tags: [a, b]}"), "Typed/web: /spec/size, /spec/tags changed by kubectl-edit"},
		{"a custom resource without a schema", loose, patch("spec: {size: null, tags: [a, b]}"), "Loose/web: /spec/size, /spec/tags changed by kubectl-edit"},

		// A plain apply gets 422 after each of these.
		{"a container's port", "Deployment", patch("[{op: replace, path: " + rivalMain + "/ports/0/containerPort, value: 81}]"), rivalMain + "/ports"},
		{"a Service's port", "Service", patch("[{op: replace, path: /spec/ports/0/port, value: 81}]"), "Service/web: /spec/ports"},
		{"value to valueFrom", "Deployment", swap(rivalMain+"/env/1/value", rivalMain+"/env/1/valueFrom", "{fieldRef: {fieldPath: metadata.name}}"), rivalMain + "/env/1"},
		{"a probe's handler", "Deployment", swap(rivalMain+"/readinessProbe/httpGet", rivalMain+"/readinessProbe/tcpSocket", "{port: 80}"), rivalMain + "/readinessProbe"},
		{"a volume's type", "Deployment", swap("/spec/template/spec/volumes/0/emptyDir", "/spec/template/spec/volumes/0/hostPath", "{path: /cache}"), "/spec/template/spec/volumes/0"},
		{"the strategy", "Deployment", patch("[{op: replace, path: /spec/strategy, value: {type: Recreate}}]"), "/spec/strategy"},
	} {
		h.Patch(row.kind, "web", "metadata: {annotations: {bystander: stays}}", "controller")
		want := rivalContent(h.Get(row.kind, "web"))
		row.edit(row.kind)
		rivalAwaitContent(h, row.name, row.kind, "web", want)
		r.AwaitEvent(v1.EventDriftHealed, row.told)
		r.AwaitCondition(v1.ConditionDrifted, metav1.ConditionFalse)
	}
	healIdle(h, r)
	wantEqual(t, "history", r.History().String(), "1 deployed")
}

func TestObjectRecreatedFromADumpIsHealed(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", harness.Templates(harness.Deployment("web", "sandbox/ok")))
	r := h.Release("shop", "")
	r.AwaitReady(1)
	r.Patch("suspend: true")
	r.AwaitCondition(v1.ConditionSuspended, metav1.ConditionTrue)
	dump := strings.ReplaceAll(h.Kubectl("get", "deployment/web", "-o", "yaml", "--show-managed-fields"), "sandbox/ok", "other")
	h.Kubectl("replace", "--force", "-f", filepath.Join(h.Files(harness.Files{"web.yaml": dump}), "web.yaml"))
	r.Sync()
	h.WantField("Deployment", "web", healImage, "other")
	uid := healUID(h, "Deployment", "web")
	r.Patch("suspend: false")
	h.AwaitField("Deployment", "web", healImage, "sandbox/ok")
	h.WantField("Deployment", "web", "metadata.uid", uid)
}

func TestRivalIsBackedOffFromAndNamed(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", harness.Templates(harness.ConfigMap("contested", "ours"), harness.ConfigMap("calm", "ours")))
	r := h.Release("shop", "")
	r.AwaitReady(1)
	mark := h.Mark()
	h.Eventually("Windvane to back off", func() bool {
		h.Patch("ConfigMap", "contested", "data: {value: theirs}", "rival-operator")
		return strings.Contains(r.Condition(v1.ConditionDrifted).Message, "backing off")
	})
	r.AwaitEvent(v1.EventDriftDetected, "ConfigMap/contested: /data/value changed by rival-operator", "backing off", "drift.ignore")
	if writes := h.Writes(mark).To("configmaps"); len(writes) > 4 {
		t.Errorf("the fight went on:\n%s", writes)
	}
	h.Delete("ConfigMap", "calm")
	h.AwaitObject("ConfigMap", "calm")

	// The rival has stopped, so the try after the rest holds.
	h.AwaitField("ConfigMap", "contested", "data.value", "ours")
	r.AwaitCondition(v1.ConditionDrifted, metav1.ConditionFalse)
}

func TestUpgradeConvergesOverEditsAndDefaults(t *testing.T) {
	h := harness.New(t)
	web := harness.Deployment("web", "{{ .Values.image }}")
	h.Publish("shop", "1.0.0", harness.Values("image: one"), harness.Templates(web))
	r := h.Release("shop", "drift: {mode: Report}")
	r.AwaitReady(1)
	uid := healUID(h, "Deployment", "web")
	h.Kubectl("set", "image", "deployment/web", "main=edited")
	r.Patch("values: {image: two}")
	r.AwaitReady(2)
	h.WantField("Deployment", "web", healImage, "two")

	h.Publish("shop", "2.0.0", harness.Templates(web+"  strategy: {type: Recreate, rollingUpdate: null}"))
	r.AwaitReady(3)
	h.WantField("Deployment", "web", "spec.strategy", `{"type":"Recreate"}`)
	h.Publish("shop", "3.0.0", harness.Templates(web))
	r.AwaitReady(4)
	h.WantField("Deployment", "web", "spec.strategy.type", "RollingUpdate")
	h.WantField("Deployment", "web", "metadata.uid", uid)
	r.AwaitCondition(v1.ConditionDrifted, metav1.ConditionFalse)
}
