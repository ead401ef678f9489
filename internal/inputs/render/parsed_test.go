package render

import (
	"testing"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

func TestARenderLeavesNothingInTheParsedTemplates(t *testing.T) {
	in := tree{
		"Chart.yaml":                 chartYAML + "dependencies: [{name: sub, version: 1.0.0, condition: withSub}]\n",
		"values.yaml":                "seen: {}\nwithSub: false\n",
		"charts/sub/Chart.yaml":      "apiVersion: v2\nname: sub\nversion: 1.0.0\n",
		"charts/sub/templates/_.tpl": `{{define "sub"}}, from the subchart{{end}}`,
		"templates/_.tpl":            `{{define "greeting"}}hello{{end}}`,
		"templates/NOTES.txt": `{{if .Values.seen.name}}{{fail "the values were used before"}}{{end}}` +
			`{{$_ := set .Values.seen "name" .Release.Name}}{{tpl (.Values.text | default "") .}}` +
			`{{include "greeting" .}} {{required "whom?" .Values.whom}}`,
	}.chart()
	const fromSub = `{{include "sub" .}} `
	for _, step := range []struct {
		values        map[string]any
		want, failure string
	}{
		{values: map[string]any{"whom": "a", "text": `{{define "greeting"}}bye{{end}}`}, want: "hello a"},
		{values: map[string]any{"whom": "b"}, want: "hello b"},
		{failure: "demo/templates/NOTES.txt:1:180: whom?"},
		{values: map[string]any{"whom": "c", "withSub": true, "text": fromSub}, want: ", from the subchart hello c"},
		{values: map[string]any{"whom": "d", "text": fromSub}, failure: "demo/templates/NOTES.txt:1:"},
	} {
		if in.Values = step.values; step.failure != "" {
			wantFailure(t, shared, in, step.failure)
		} else if got := mustRender(t, in).Notes; got != step.want {
			t.Errorf("with %v the notes are %q, want %q", step.values, got, step.want)
		}
	}
}

func TestAChartOfOnlyPartialsIsParsed(t *testing.T) {
	wantFailure(t, shared, tree{"Chart.yaml": chartYAML, "templates/_.tpl": "{{ if }}"}.chart(), "demo/templates/_.tpl:1")
}

func TestYAMLFunctionsAreHelms(t *testing.T) {
	const text = `{{range until 2}}{{range list "a: {b: [1, 1e3, 010, yes, ~]}" "" "null" "[1]" "a: [" "1: 2"}}
{{- $map := fromYaml .}}{{printf "%#v" $map}} {{toYaml $map}}{{if $map}}{{$_ := set $map "changed" 1}}{{end}}
{{end}}{{toYaml nil}} {{toYaml "a\nb\n"}} {{toYaml 1e21}} {{toYaml (float64 "NaN")}} {{toYaml "<\x7f>"}}{{end}}`
	plain := &chart.Chart{
		Metadata:  &chart.Metadata{Name: "demo"},
		Templates: []*common.File{{Name: "text", Data: []byte(text)}},
	}
	want, err := renderAnew(plain, nil, nil)
	if got := mustRender(t, notes(text)).Notes; err != nil || got != want["demo/text"] {
		t.Errorf("got\n%s\nwant\n%s\nerror: %v", got, want["demo/text"], err)
	}
}
