// Package docs holds the manual to the product: its examples, its links and its list of reasons.
package docs

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"windvane.dev/windvane/test/harness"
)

// root is the repository's top, from this package's folder.
const root = "../.."

const index = "docs/README.md"

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

// page is a Markdown file, by its path from the top.
type page struct {
	path         string
	anchors      map[string]bool
	links, spans []string
	examples     []example
}

// example is a fenced block. Its marks are the words after the fence.
type example struct {
	where, text string
	marks       []string
}

func (e example) is(marks string) bool { return strings.Join(e.marks, " ") == marks }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// glob takes patterns from the top, and returns paths from there.
func glob(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		for _, path := range must(filepath.Glob(filepath.Join(root, pattern))) {
			paths = append(paths, must(filepath.Rel(root, path)))
		}
	}
	return paths
}

func read(path string) string { return string(must(os.ReadFile(filepath.Join(root, path)))) }

func pages() (all []page) {
	for _, path := range glob("*.md", "docs/*.md", "examples/*/*.md", "test/*/*.md") {
		all = append(all, parse(path, read(path)))
	}
	return all
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

func parse(path, markdown string) page {
	p, source := page{path: path, anchors: map[string]bool{}}, []byte(markdown)
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // it returns no error
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			p.anchors[strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(plain(node, source)), ""), " ", "-")] = true
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.CodeSpan:
			p.spans = append(p.spans, plain(node, source))
		case *ast.CodeBlock, *ast.FencedCodeBlock:
			e := example{where: path, text: string(node.Lines().Value(source))}
			if node.Lines().Len() > 0 {
				e.where = fmt.Sprintf("%s:%d", path, bytes.Count(source[:node.Lines().At(0).Start], []byte("\n")))
			}
			if fenced, ok := node.(*ast.FencedCodeBlock); ok && fenced.Info != nil {
				e.marks = strings.Fields(string(fenced.Info.Value(source)))
			}
			p.examples = append(p.examples, e)
		}
		return ast.WalkContinue, nil
	})
	return p
}

func plain(node ast.Node, source []byte) (words string) {
	if leaf, ok := node.(*ast.Text); ok {
		return string(leaf.Value(source))
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		words += plain(child, source)
	}
	return words
}
