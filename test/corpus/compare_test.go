//go:build corpus

package corpus

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	helm "helm.sh/helm/v4/pkg/release/v1"
)

// renderTwice returns two of the CLI's dry runs against the cluster. Where they differ, the chart is random.
func (tr *trial) renderTwice(command string, flags ...string) (renders [2]*helm.Release) {
	for i := range renders {
		out, err := tr.helm(command, append([]string{"--dry-run=server", "--output", "json"}, flags...)...)
		if err != nil {
			tr.h.T.Fatalf("the helm CLI refuses a chart that we installed; it may need a values file: %v", err)
		}
		tr.h.Must(json.Unmarshal([]byte(out), &renders[i]))
	}
	return renders
}

// compare requires the same objects and hooks in the same order, and returns how many fields it masked.
func (tr *trial) compare(step string, renders [2]*helm.Release, ours *helm.Release) int {
	var m masker
	want, got := m.mask(tr.content(renders[0]), tr.content(renders[1]), tr.content(ours))
	if diff := cmp.Diff(want, got); diff != "" {
		tr.h.T.Errorf("the %s differs (-helm +windvane):\n%s", step, diff)
	}
	return m.masked
}

func (tr *trial) content(record *helm.Release) any {
	objects := func(manifest string) (all []any) {
		for _, object := range tr.h.Parse(manifest) {
			all = append(all, object.Object)
		}
		return all
	}
	var hooks []any
	for _, hook := range record.Hooks {
		policies := hook.DeletePolicies
		if len(policies) == 0 { // The default is spelt out once a hook has run.
			policies = []helm.HookDeletePolicy{helm.HookBeforeHookCreation}
		}
		hooks = append(hooks, map[string]any{
			"name": hook.Name, "kind": hook.Kind, "path": hook.Path, "objects": objects(hook.Manifest),
			"when": fmt.Sprint(hook.Events, hook.Weight, policies),
		})
	}
	return map[string]any{"objects": objects(record.Manifest), "hooks": hooks}
}

// masker hides, in one of the CLI's renders and in ours, the fields in which the CLI's two differ.
type masker struct{ masked int }

const random = "(random)"

func (m *masker) mask(first, second, ours any) (want, got any) {
	if reflect.DeepEqual(first, second) || reflect.TypeOf(first) != reflect.TypeOf(ours) {
		return first, ours
	}
	switch a := first.(type) {
	case map[string]any:
		if b, ok := second.(map[string]any); ok && slices.Equal(slices.Sorted(maps.Keys(a)), slices.Sorted(maps.Keys(b))) {
			want, got := maps.Clone(a), maps.Clone(ours.(map[string]any))
			for key := range a {
				if _, ok := got[key]; ok {
					want[key], got[key] = m.mask(a[key], b[key], got[key])
				}
			}
			return want, got
		}
	case []any:
		if b, ok := second.([]any); ok && len(a) == len(b) {
			want, got := slices.Clone(a), slices.Clone(ours.([]any))
			for i := range min(len(a), len(got)) {
				want[i], got[i] = m.mask(a[i], b[i], got[i])
			}
			return want, got
		}
	}
	m.masked++
	return random, random
}

// A mask that hid too much would let every chart pass.
func TestMaskHidesOnlyWhatIsRandom(t *testing.T) {
	const first, second = `[{"password": "a", "user": "app"}]`, `[{"password": "b", "user": "app"}]`
	for ours, equal := range map[string]bool{
		`[{"password": "c", "user": "app"}]`:               true,
		`[{"password": "c", "user": "root"}]`:              false,
		`[{"password": 7, "user": "app"}]`:                 false,
		`[{"user": "app"}]`:                                false,
		`[{"password": "c", "user": "app", "more": true}]`: false,
		`[{"password": "c", "user": "app"}, {}]`:           false,
		`[]`:                                               false,
	} {
		var trees [3]any
		if err := json.Unmarshal([]byte("["+first+","+second+","+ours+"]"), &trees); err != nil {
			t.Fatal(err)
		}
		if want, got := new(masker).mask(trees[0], trees[1], trees[2]); cmp.Equal(want, got) != equal {
			t.Errorf("%s was masked to %v, against %v", ours, got, want)
		}
	}
}
