package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

// propertyEdit is one step of a JSON patch.
type propertyEdit struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

// propertyEdits lists a removal of each field below a value, and a change of each scalar.
func propertyEdits(at string, value any) []propertyEdit {
	edits := []propertyEdit{{Op: "remove", Path: at}}
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			edits = append(edits, propertyEdits(at+"/"+key, v[key])...)
		}
	case []any:
		for i, item := range v {
			edits = append(edits, propertyEdits(fmt.Sprint(at, "/", i), item)...)
		}
	case string:
		edits = append(edits, propertyEdit{"replace", at, "edit"}) // It is also base64.
	case int64:
		edits = append(edits, propertyEdit{"replace", at, v + 1})
	case float64:
		edits = append(edits, propertyEdit{"replace", at, v + 1})
	case bool:
		edits = append(edits, propertyEdit{"replace", at, !v})
	}
	return slices.DeleteFunc(edits, func(e propertyEdit) bool {
		return slices.Contains([]string{"", "/apiVersion", "/kind", "/metadata", "/metadata/name"}, e.Path)
	})
}

// Each round edits one field that the chart sets, after a controller has added one of its own. Changing
// the key of a list's entry also adds an entry, so the editor is kubectl, and additions are removed.
func TestRandomEditsAreUndoneAndNothingElseIsTouched(t *testing.T) {
	const seed, rounds = 1, 80
	h := harness.New(t)
	documents := []string{
		rivalWeb, rivalService, h.Custom("Widget", "web", "{size: 1, fast: true, parts: [{name: a, n: 1}, {name: b}], deep: {er: {est: x}}}"),
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: web, annotations: {note: a}}, data: {a: one, b: two}}",
		"{apiVersion: v1, kind: Secret, metadata: {name: web}, data: {a: b25l, b: dHdv}}",
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: web}, rules: [{apiGroups: [apps], resources: [deployments], verbs: [get, list]}]}",
	}
	h.Apply(h.CRD("Widget"))
	h.Publish("shop", "1.0.0", harness.Templates(documents...))
	r := h.Release("shop", "{source: {interval: 1h}, drift: {additions: Remove}}")
	r.AwaitReady(1)

	type candidate struct {
		kind string
		edit propertyEdit
		at   time.Time
	}
	var candidates []candidate
	var kinds []string
	for _, document := range documents {
		object := h.Parse(document)[0]
		kinds = append(kinds, object.GroupVersionKind().GroupKind().String())
		for _, edit := range propertyEdits("", object.Object) {
			candidates = append(candidates, candidate{kind: kinds[len(kinds)-1], edit: edit})
		}
	}
	random := rand.New(rand.NewPCG(seed, seed))
	random.Shuffle(len(candidates), func(i, j int) { candidates[i], candidates[j] = candidates[j], candidates[i] })

	var made []candidate
	for _, c := range candidates {
		if len(made) == rounds {
			break
		}
		bystander, note := kinds[random.IntN(len(kinds))], fmt.Sprint("round-", len(made))
		c.at = h.Mark()
		h.Patch(bystander, "web", "metadata: {annotations: {controller: "+note+"}}", "controller")
		want := rivalContent(h.Get(c.kind, "web"))
		patch, err := json.Marshal([]propertyEdit{c.edit})
		h.Must(err)
		if strings.HasSuffix(c.edit.Path, "/metadata/annotations") {
			continue // That would remove the controller's too.
		}
		// The manager differs each time, since the same change again and again is a fight.
		_, err = h.Resource(c.kind).Patch(t.Context(), "web", types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: "kubectl-" + note})
		if apierrors.IsInvalid(err) {
			continue
		}
		h.Must(err)
		made = append(made, c)
		rivalAwaitContent(h, fmt.Sprintf("%s (seed %d)", patch, seed), c.kind, "web", want)
		h.WantField(bystander, "web", "metadata.annotations.controller", note)
	}
	wantEqual(t, "edits that the API server accepted", len(made), rounds)
	slices.Reverse(made)
	for _, write := range h.Writes(made[rounds-1].at).Except("releases", "events") {
		c := made[slices.IndexFunc(made, func(c candidate) bool { return !c.at.After(write.At) })]
		if kind, _, _ := strings.Cut(strings.ToLower(c.kind), "."); write.Resource != kind+"s" {
			t.Errorf("after %v on the %s, more was written: %s", c.edit, kind, write)
		}
	}
	r.AwaitCondition(v1.ConditionDrifted, metav1.ConditionFalse)
	healIdle(h, r)
	wantEqual(t, "history", r.History().String(), "1 deployed")
}
