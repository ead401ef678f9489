// Package chartapi tests ChartAPIs and their instances, with the real binary.
package chartapi

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

// settings is a chart with one ConfigMap, named after the release, that shows its values.
var settings = harness.Files{
	"values.yaml": "colour: red\nreplicas: 1\n",
	"templates/all.yaml": `
		apiVersion: v1
		kind: ConfigMap
		metadata: {name: "{{ .Release.Name }}"}
		data: {value: "{{ .Values.colour }}", replicas: "{{ .Values.replicas }}", version: "{{ .Chart.Version }}"}`,
}

// api is a handle on a ChartAPI in the test's group.
type api struct {
	*harness.H
	kind, name string
}

// declare creates a ChartAPI. Unless the spec says otherwise, its chart is the one in h.Repo that is named as the kind is.
func declare(h *harness.H, kind, spec string) api {
	h.T.Helper()
	a := api{h, kind, strings.ToLower(kind) + "-" + h.Namespace}
	object := a.object(spec)
	h.Must(h.Client.Create(h.T.Context(), object))
	h.T.Cleanup(func() {
		if h.T.Failed() {
			out, _ := h.Command(context.Background(), "kubectl", "get", "chartapi", a.name, "-o", "jsonpath={.status}").CombinedOutput()
			more, _ := h.Command(context.Background(), "kubectl", "get", kind+"."+h.Group, "-A").CombinedOutput()
			h.T.Logf("ChartAPI %s: %s\n%s", a.name, out, more)
		}
	})
	return a
}

// serve is declare, and waits until the ChartAPI is ready.
func serve(h *harness.H, kind, spec string) api {
	h.T.Helper()
	a := declare(h, kind, spec)
	a.awaitReason("Served")
	return a
}

func (a api) object(spec string) *unstructured.Unstructured {
	a.T.Helper()
	var fields map[string]any
	a.Must(yaml.Unmarshal([]byte(harness.Dedent(spec)), &fields))
	source := map[string]any{"interval": "1s"}
	if own, _ := fields["source"].(map[string]any); own["git"] == nil && own["configMap"] == nil && own["oci"] == nil {
		source["helm"] = map[string]any{"url": a.Repo.URL, "chart": strings.ToLower(a.kind)}
	}
	usual := map[string]any{"api": map[string]any{"group": a.Group, "version": "v1", "kind": a.kind}, "source": source}
	object := &unstructured.Unstructured{Object: map[string]any{"spec": loader.MergeMaps(usual, fields)}}
	object.SetGroupVersionKind(v1.GroupVersion.WithKind("ChartAPI"))
	object.SetName(a.name)
	a.Assign(object)
	return object
}

func (a api) change(spec string) {
	a.T.Helper()
	a.Patch("ChartAPI", a.name, "spec: "+spec, harness.FieldManager)
}

func (a api) get() *v1.ChartAPI {
	a.T.Helper()
	found := &v1.ChartAPI{}
	a.Must(a.Client.Get(a.T.Context(), client.ObjectKey{Name: a.name}, found))
	return found
}

// awaitReason waits until the ChartAPI's Ready has a reason, and a message with all the parts.
func (a api) awaitReason(reason string, parts ...string) {
	a.T.Helper()
	a.Await("ChartAPI "+a.name+" to be "+reason, func() error {
		found := a.get()
		return matches(found.Status.Conditions, found.Generation, reason, parts)
	})
}

func matches(conditions []metav1.Condition, generation int64, reason string, parts []string) error {
	ready := meta.FindStatusCondition(conditions, v1.ConditionReady)
	if ready == nil || ready.ObservedGeneration != generation || ready.Reason != reason {
		return fmt.Errorf("generation %d has %v", generation, ready)
	}
	for _, part := range parts {
		if !strings.Contains(ready.Message, part) {
			return fmt.Errorf("%q lacks %q", ready.Message, part)
		}
	}
	return nil
}

// document is an instance. The spec is on one line, and annotations are as in "windvane.dev/sync: now".
func (a api) document(name, spec string, annotations ...string) string {
	return fmt.Sprintf("{apiVersion: %s/v1, kind: %s, metadata: {name: %s, namespace: %s, annotations: {%s}}, spec: %s}",
		a.Group, a.kind, name, a.Namespace, strings.Join(annotations, ", "), spec)
}

func (a api) put(name, spec string, annotations ...string) {
	a.T.Helper()
	a.Apply(a.document(name, spec, annotations...))
}

// kubectl applies an instance as a person would, and returns what kubectl says of a refusal.
func (a api) kubectl(name, spec string, flags ...string) error {
	a.T.Helper()
	file := a.Files(harness.Files{"instance.yaml": "---\n" + a.document(name, spec)}) + "/instance.yaml"
	_, err := a.Try("kubectl", append([]string{"apply", "-f", file}, flags...)...)
	return err
}

// try is a dry run of an apply, which refuses unknown fields.
func (a api) try(as client.Client, document string) error {
	a.T.Helper()
	return as.Apply(a.T.Context(), client.ApplyConfigurationFromUnstructured(a.Parse("---\n" + document)[0]),
		client.DryRunAll, client.FieldOwner(harness.FieldManager), client.ForceOwnership)
}

func (a api) instance(name string) *v1.Instance {
	a.T.Helper()
	found := &v1.Instance{}
	a.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(a.AwaitObject(a.kind, name).Object, found))
	return found
}

// awaitInstance is awaitReason for an instance.
func (a api) awaitInstance(name, reason string, parts ...string) (found *v1.Instance) {
	a.T.Helper()
	a.Await(a.kind+" "+name+" to be "+reason, func() error {
		found = a.instance(name)
		return matches(found.Status.Conditions, found.Generation, reason, parts)
	})
	return found
}

// awaitReady waits for a version of the chart, at exactly this revision, and returns the release's name.
func (a api) awaitReady(name, version string, revision int) string {
	a.T.Helper()
	return a.awaitInstance(name, "ReleaseReady", fmt.Sprintf(" %s is deployed as revision %d", version, revision)).Status.ReleaseName
}

// sync proves that a pass over an instance has run.
func (a api) sync(name string) {
	a.T.Helper()
	value := "after-" + a.instance(name).ResourceVersion
	a.annotate(name, v1.AnnotationSync, value)
	a.AwaitField(a.kind, name, "status.lastHandledSync", value)
}

// annotate removes an annotation whose value is "null".
func (a api) annotate(name, key, value string) {
	a.T.Helper()
	a.Patch(a.kind, name, fmt.Sprintf("metadata: {annotations: {%s: %s}}", key, value), "kubectl-annotate")
}

func refused(h *harness.H, err error, parts ...string) {
	h.T.Helper()
	if err == nil {
		h.T.Fatalf("it was accepted; want a refusal with %q", parts)
	}
	h.Contains(err.Error(), parts...)
}
