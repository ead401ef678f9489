package docs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// follow checks a link within the repository.
func follow(from page, link string) error {
	path, anchor, _ := strings.Cut(link, "#")
	if path == "" && !from.anchors[anchor] {
		return fmt.Errorf("this page has no heading #%s", anchor)
	} else if path == "" || strings.Contains(path, "://") {
		return nil
	}
	path = filepath.Join(filepath.Dir(from.path), path)
	if _, err := os.Stat(filepath.Join(root, path)); err != nil {
		return fmt.Errorf("there is no %s", path)
	} else if anchor != "" && !parse(path, read(path)).anchors[anchor] {
		return fmt.Errorf("%s has no heading #%s", path, anchor)
	}
	return nil
}

func TestLinksResolve(t *testing.T) {
	for _, p := range pages() {
		for _, link := range p.links {
			if err := follow(p, link); err != nil {
				t.Errorf("%s links to %s, and %v", p.path, link, err)
			}
		}
	}
	for _, broken := range []string{"#absent", "absent.md", "releases.md#absent"} {
		if follow(page{path: index}, broken) == nil {
			t.Errorf("the link %s passes", broken)
		}
	}
}

func TestTheIndexHasEachPage(t *testing.T) {
	links := parse(index, read(index)).links
	for _, path := range glob("docs/*.md") {
		if path != index && !slices.Contains(links, filepath.Base(path)) {
			t.Errorf("add %s to a table in %s", path, index)
		}
	}
}
