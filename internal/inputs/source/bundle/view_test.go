package bundle

import (
	"slices"
	"testing"

	"windvane.dev/windvane/internal/core"
)

func TestOnlyReleasesWithTheSameRulesShareAView(t *testing.T) {
	top := NewFolder()
	top.put("a.yaml", &Node{})
	top.put("b.yaml", &Node{})
	view := func(s core.Source, want ...string) *Node {
		t.Helper()
		files, err := Select(s, &Contents{Files: top})
		if err != nil || !slices.Equal(files.names(), want) {
			t.Fatalf("%+v: got %v, %v; want %v", s, files, err, want)
		}
		return files
	}
	withoutA := core.Source{Exclude: core.Exclude{Last: "a.yaml"}}
	if first := view(withoutA, "b.yaml"); view(withoutA, "b.yaml") != first {
		t.Error("the same rules made another view")
	}
	view(core.Source{}, "a.yaml", "b.yaml")
	view(core.Source{Git: &core.GitSource{Sparse: []string{"a.yaml"}}}, "a.yaml")
}
