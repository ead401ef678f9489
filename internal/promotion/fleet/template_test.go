package fleet

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/core"
)

func TestExpressions(t *testing.T) {
	item := map[string]any{"name": "eu", "size": int64(3), "zones": []any{"a"}, "title": "<< item.name >>\nkind: x"}
	for values, want := range map[string]string{
		`{a: "<< item.size >>", b: "n<<item.size>>"}`: `{"a":3,"b":"n3"}`,
		`{"<< item.name >>": "<< item.zones >>"}`:     `{"eu":["a"]}`,
		`{a: "<< item.?region.orValue('us') >>"}`:     `{"a":"us"}`,
		`{a: "<< '>>' + item.name >>"}`:               `{"a":">>eu"}`,
		`{a: "cat <<EOF\nx\nEOF", b: "<<: *base"}`:    `{"a":"cat <<EOF\nx\nEOF","b":"<<: *base"}`,
		`{a: "{{ .x }} ${Y} $(Z)"}`:                   `{"a":"{{ .x }} ${Y} $(Z)"}`,
		// A result is text, whatever it looks like.
		`{a: "PR: << item.title >>"}`: `{"a":"PR: << item.name >>\nkind: x"}`,
	} {
		o, err := offerOf(t, "for: [{list: []}]\ntemplate: {spec: {values: "+values+"}}", []Row{{Name: "eu", Value: item}})
		if err != nil {
			t.Errorf("%s: %v", values, err)
			continue
		}
		var got, wanted any
		if err := yaml.Unmarshal(o.Members[0].Manifest.Spec.Values.Raw, &got); err != nil {
			t.Fatal(err)
		}
		if err := yaml.Unmarshal([]byte(want), &wanted); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(wanted, got); diff != "" {
			t.Errorf("%s: %s", values, diff)
		}
	}
}

func offerOf(t *testing.T, spec string, answers ...[]Row) (*Offer, error) {
	set, err := Parse(newWorld(t, spec).set)
	if err != nil {
		return nil, err
	}
	return set.Offer(context.Background(), answers, helmSource,
		func([]Unresolved) (map[string]Pin, map[string]*core.Problem, error) { return nil, nil, nil })
}

// The source manager keeps what it was asked for. If that changed, the next offer would wait for a new fetch.
func TestPinningLeavesTheResolvedSourceAlone(t *testing.T) {
	set, err := Parse(newWorld(t, `{for: [{list: []}], template: {spec: {source: {helm: {chart: a}}}}}`).set)
	if err != nil {
		t.Fatal(err)
	}
	var asked Unresolved
	aliased := func(r *v1.Release) []core.Source {
		return []core.Source{{Helm: (*core.HelmSource)(r.Spec.Source.Helm)}}
	}
	o, err := set.Offer(t.Context(), [][]Row{named("a")}, aliased,
		func(all []Unresolved) (map[string]Pin, map[string]*core.Problem, error) {
			asked = all[0]
			return map[string]Pin{asked.Key: {Version: "7.0.0"}}, nil, nil
		})
	if err != nil {
		t.Fatal(err)
	}
	if pinned := o.Members[0].Manifest.Spec.Source.Helm.Version; pinned != "7.0.0" || asked.Source.Helm.Version == pinned {
		t.Errorf("the member has the version %q, and the resolver %q", pinned, asked.Source.Helm.Version)
	}
}

func named(names ...string) (rows []Row) {
	for _, name := range names {
		rows = append(rows, Row{Name: name, Value: map[string]any{"name": name}})
	}
	return rows
}

func TestGeneratorsMultiplyAndOverridesMerge(t *testing.T) {
	o, err := offerOf(t, `
for: [{list: []}, {list: [], as: zone, when: "item.name != 'b' || zone.name == 'y'"}]
template: {spec: {values: {at: {item: "<< item.name >>", size: 1}}}}
overrides: [{when: "zone.name == 'y'", spec: {values: {at: {size: 2}}}}]
`, named("a", "b"), named("x", "y"))
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, m := range o.Members {
		got[m.Name] = string(m.Manifest.Spec.Values.Raw)
	}
	if diff := cmp.Diff(map[string]string{
		"s-a-x": `{"at":{"item":"a","size":1}}`, "s-a-y": `{"at":{"item":"a","size":2}}`,
		"s-b-y": `{"at":{"item":"b","size":2}}`,
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestBadInputIsNamedWithItsMember(t *testing.T) {
	many := make([]string, MaxMembers+1)
	for i := range many {
		many[i] = fmt.Sprint(i)
	}
	for _, c := range []struct {
		spec string
		rows []Row
		want string
	}{
		{`{spec: {values: {a: "<< item.region >>"}}}`, named("eu"), "member eu: spec.template.spec.values.a: item.region: no such key"},
		{`{spec: {values: {a: "<< itme.name >>"}}}`, named("eu"), "spec.template.spec.values.a: << itme.name >>: "},
		{`{spec: {values: {a: "<< item.name >"}}}`, named("eu"), "close it with >>"},
		{`{spec: {values: {a: "v<< 1.10 >>"}}}`, named("eu"), "gives a fraction"},
		{`{spec: {valeus: {}}}`, named("eu"), `member eu: spec.template.spec, with its overrides, is not the spec of a Release: unknown field "valeus"`},
		{`{spec: {}}`, named("EU_1", "eu-1"), "the members EU_1 and eu-1 would both be the Release s-eu-1"},
		{`{spec: {source: {helm: {version: 1.0}}}}`, named("eu"), "spec.template.spec.source.helm.version: must be a string, not a number"},
		{`{spec: {}}`, named(""), "has no name"},
		{`{spec: {}}`, named(many...), "member 10000: spec.for gives more than 10000 members"},
		{`{spec: {}, metadata: {name: "<< item.name >>"}}`, named("E U"), `member E U: spec.template.metadata.name: "E U" must be`},
		{`{spec: {}, metadata: {labels: {windvane.dev/set: other}}}`, named("eu"), "Windvane sets this itself"},
		{"{spec: {}}\nrollout: {stages: [{name: a}, {name: b}]}", named("eu"), "spec.rollout.stages[0].when: without it"},
		{"{spec: {}}\nrollout: {stages: [{name: a, when: item.ring == 0}]}", named("eu"), "member eu: spec.rollout.stages[0].when: "},
	} {
		if _, err := offerOf(t, "for: [{list: []}]\ntemplate: "+c.spec, c.rows); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s:\n got %v\nwant %s", c.spec, err, c.want)
		}
	}
}

func TestALabelIsComparedOnlyWithAString(t *testing.T) {
	for when, valid := range map[string]bool{
		"cluster.labels.ring == 0": false, "true != cluster.annotations['a/b']": false,
		"cluster.labels.ring == '0'": true, "int(cluster.labels.ring) == 0": true, "has(cluster.labels.ring) == true": true,
	} {
		_, err := Parse(newWorld(t, addOn+fmt.Sprintf("rollout: {stages: [{name: a, when: %q}]}", when)).set)
		if (err == nil) != valid || (err != nil && !strings.Contains(err.Error(), "put the value in quotes")) {
			t.Errorf("%s: %v", when, err)
		}
	}
}

func TestBadInputChangesNothing(t *testing.T) {
	w := installed(t, "", "a1", "a2")
	w.edit(addOn + `    values: {size: "<< {'a1': 1}[cluster.name] >>"}`)
	if w.newest = 2; w.wave() {
		t.Errorf("it writes %v", w.last.Writes)
	}
	w.is(core.ReasonInvalidSpec, "member a2: spec.template.spec.values.size")
}
