package faults

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"windvane.dev/windvane/test/harness"
)

// state is all that a lane has in the cluster, by kind and name, less what must differ between two runs.
type state map[string]any

// census reads the states of all lanes at once.
type census struct {
	h *harness.H
	// made tracks the kinds that hooks and objects have, so that one which was made twice shows.
	made map[string]*harness.Tracker
}

func newCensus(h *harness.H) *census {
	c := &census{h: h, made: map[string]*harness.Tracker{}}
	for _, kind := range []string{"ConfigMap", "Deployment", "Job", "Pod"} {
		c.made[kind] = h.Track(kind)
	}
	return c
}

func (c *census) take() map[string]state {
	h, states := c.h, map[string]state{}
	of := func(name string) state {
		lane := laneName.FindString(name)
		if states[lane] == nil {
			states[lane] = state{}
		}
		return states[lane]
	}
	for _, kind := range []string{"ConfigMap", "Deployment", "Job", "Pod", "Secret", "Release", "Pipeline"} {
		for _, object := range h.List(kind, "") {
			if name := object.GetName(); kind != "Pod" || len(object.GetOwnerReferences()) == 0 {
				of(name)[kind+"/"+anonymous(name)] = essence(h, &object)
			}
		}
	}
	for kind, tracker := range c.made {
		for _, name := range tracker.Created() {
			key := "times made: " + kind + "/" + generated.ReplaceAllString(anonymous(name), "$1")
			times, _ := of(name)[key].(int)
			of(name)[key] = times + 1
		}
	}
	var ledgers corev1.SecretList
	h.Must(h.Client.List(h.T.Context(), &ledgers, client.InNamespace(h.Operator.SystemNamespace)))
	for _, secret := range ledgers.Items {
		var ledger any
		h.Must(json.Unmarshal(secret.Data["ledger.json"], &ledger))
		of(secret.Name)[anonymous(secret.Name)] = timeless(ledger)
	}
	return states
}

// generated matches the name of a pod that a controller made.
var generated = regexp.MustCompile(`(-web|-migrate|-seed)-[0-9a-z-]+$`)

func essence(h *harness.H, object *unstructured.Unstructured) any {
	var managers []string
	for _, entry := range object.GetManagedFields() {
		if entry.Subresource == "" {
			managers = append(managers, entry.Manager) // our Update entry joins our Apply entry at whichever write comes next
		}
	}
	slices.Sort(managers)
	content := map[string]any{
		"labels": object.GetLabels(), "annotations": object.GetAnnotations(), "finalizers": object.GetFinalizers(), "managers": slices.Compact(managers),
		"generation": object.GetGeneration(), "going": object.GetDeletionTimestamp() != nil, "spec": object.Object["spec"], "data": object.Object["data"],
	}
	switch object.GetKind() {
	case "Release", "Pipeline":
		content["status"] = object.Object["status"]
	case "Job", "Pod":
		content["spec"] = nil // the API server fills it with names and UIDs
	case "Secret":
		content["data"] = nil
		if record := harness.DecodeRecord(object); record != nil {
			content["data"] = map[string]any{"info": record.Info, "values": record.Config, "manifest": record.Manifest, "hooks": record.Hooks}
		}
	}
	text, err := json.Marshal(content)
	h.Must(err)
	var plain any
	h.Must(json.Unmarshal(text, &plain))
	return timeless(plain)
}

var (
	// accidents are the keys of times, and of what is random or is derived from the lane's name.
	accidents = regexp.MustCompile(`(?i)^(id|stamp|print|digest|marks|declared|serial|taken|streak|checks|createdAt|modifiedAt|windvane.dev/release)$|uid$`)
	// noise is the same inside a text.
	noise = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z|rollout \w{8}|^\d\.\d+e\+12$|-smoke-[0-9a-z-]+`)
)

// timeless keeps whether an accident is set, and not its value.
func timeless(value any) any {
	switch v := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if kept[anonymous(key)] = timeless(v[key]); accidents.MatchString(key) {
				kept[key] = "*"
			}
		}
		return kept
	case []any:
		for i := range v {
			v[i] = timeless(v[i])
		}
		return v
	}
	return strings.TrimSpace(laneName.ReplaceAllString(noise.ReplaceAllString(fmt.Sprint(value), "*"), "LANE"))
}
