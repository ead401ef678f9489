package manifest

import "testing"

func TestWithoutSchemas(t *testing.T) {
	const (
		before = "versions:\n- name: v1\n  schema:\n    openAPIV3Schema:\r\n"
		schema = "      description: |\n        served: false\n\n# a comment\n      type: object\n"
		after  = "  served: true\n- schema: {openAPIV3Schema: {type: object}}\n---\nkind: Other\n"
	)
	if got := string(WithoutSchemas([]byte(before + schema + after))); got != before+"\n\n\n\n\n"+after {
		t.Errorf("got\n%s", got)
	}
	const aliased = "openAPIV3Schema:\n  title: &name v1\nname: *name\n"
	if got := string(WithoutSchemas([]byte(aliased))); got != aliased {
		t.Errorf("an alias lost its anchor:\n%s", got)
	}
}
