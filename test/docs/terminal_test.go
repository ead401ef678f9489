package docs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"windvane.dev/windvane/test/harness"
)

const tutorial = "docs/getting-started.md"

// patience is for a busy machine: only a failing test uses it up.
const patience = 90 * time.Second

// terminal is a reader's shell, in a stand-in for their clone.
type terminal struct {
	*testing.T
	shell  *interp.Runner
	screen *os.File
	// last is the latest command, and start is where its output begins.
	last  *syntax.Stmt
	start int64
}

// follow types a page's commands one by one. All pages but the tutorial begin as the index says, in a namespace of their own.
func (d *demo) follow(t *testing.T, p page) {
	term, examples := d.open(t), p.examples
	if p.path != tutorial {
		setup := fmt.Sprintf(`export PATH="$PWD/bin:$PATH"; kubectl create namespace %[1]s; kubectl config set-context --current --namespace %[1]s`,
			strings.TrimSuffix(filepath.Base(p.path), ".md"))
		examples = slices.Concat([]example{{p.path, setup, []string{"sh", "run"}}}, parse(index, read(index)).examples, examples)
	}
	for _, e := range examples {
		if e.is("text output") {
			term.expect(e)
		} else if e.is("sh run") {
			for _, statement := range must(parseScript(e)).Stmts {
				if err := term.enter(statement); err != nil {
					t.Fatalf("%s, line %d of the block: %v\n%s", e.where, statement.Pos().Line(), err, term.shown(0))
				}
			}
		}
	}
}

func (d *demo) open(t *testing.T) *terminal {
	home, clone := t.TempDir(), t.TempDir()
	kubeconfig := filepath.Join(home, "kubeconfig")
	must(0, errors.Join(
		os.WriteFile(kubeconfig, must(os.ReadFile(d.kubeconfig)), 0o600),
		os.Mkdir(filepath.Join(clone, "bin"), 0o700),
		os.Symlink(harness.Binary(t), filepath.Join(clone, "bin", "windvane")),
		os.CopyFS(filepath.Join(clone, "examples"), os.DirFS(filepath.Join(root, "examples")))))
	screen := must(os.Create(filepath.Join(home, "screen")))
	shell := must(interp.New(interp.Dir(clone), interp.StdIO(nil, screen, screen), interp.Params("-o", "pipefail"),
		interp.Env(expand.ListEnviron(toolPath(), "HOME="+home, "TMPDIR="+home, "KUBECONFIG="+kubeconfig)),
		interp.CallHandler(func(_ context.Context, args []string) ([]string, error) {
			if args[0] == "kubectl" && slices.Contains(args, "wait") {
				args = append(args, "--timeout="+patience.String())
			}
			return args, nil
		})))
	t.Cleanup(func() {
		// The end of the test's context has interrupted what runs in the background.
		_ = shell.Run(context.Background(), must(parseScript(example{text: "wait"})))
		screen.Close()
	})
	return &terminal{T: t, shell: shell, screen: screen}
}

var exitsWith = regexp.MustCompile(`exits with (\d+)`)

// enter runs a command, which must succeed unless its comment says "exits with N".
func (term *terminal) enter(statement *syntax.Stmt) error {
	want := 0
	for _, comment := range statement.Comments {
		for _, code := range captures(exitsWith, comment.Text) {
			want = must(strconv.Atoi(code))
		}
	}
	fmt.Fprint(term.screen, "$ ")
	must(0, syntax.NewPrinter().Print(term.screen, statement))
	fmt.Fprintln(term.screen)
	term.last, term.start = statement, must(term.screen.Stat()).Size()

	ctx := term.Context()
	if !statement.Background {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, 2*patience)
		defer cancel()
	}
	err := term.shell.Run(ctx, statement)
	if status, exited := errors.AsType[interp.ExitStatus](err); int(status) == want && (exited || err == nil) {
		return nil
	}
	return fmt.Errorf("got %v, want exit status %d", err, want) //nolint:errorlint // it may be nil
}

func (term *terminal) shown(from int64) string {
	return string(must(os.ReadFile(term.screen.Name()))[from:])
}

// expect holds the last command's output against the page's. As a reader would, it looks again while the cluster catches up.
func (term *terminal) expect(e example) {
	want := outputPattern(e.text)
	err := wait.PollUntilContextTimeout(term.Context(), 500*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		if matches := want.MatchString(squeeze(term.shown(term.start))); matches || term.last.Background {
			return matches, nil
		}
		return false, term.enter(term.last)
	})
	if err != nil {
		term.Errorf("%s: the page shows\n%s\nand the command printed (%v)\n%s", e.where, e.text, err, term.shown(term.start))
	}
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

var age = regexp.MustCompile(`\b(\d+[sm])+\b`)

// outputPattern ignores the width of white space. "…" stands for any text, and an age for any other.
func outputPattern(text string) *regexp.Regexp {
	pattern := age.ReplaceAllLiteralString(regexp.QuoteMeta(squeeze(text)), `(\d+[sm])+`)
	return regexp.MustCompile("^" + strings.NewReplacer(" … ", " .*", " …", ".*", "… ", ".*", "…", ".*").Replace(pattern) + "$")
}

func TestOutputPatterns(t *testing.T) {
	want := outputPattern("NAME   AGE\nshop   4s   …\nRevision 1")
	for output, matches := range map[string]bool{
		"NAME AGE\nshop 2m10s is ready\nRevision 1\n": true,
		"NAME AGE\nshop 4s is ready\nRevision 2":      false,
		"NAME AGE\nshop 4s\nRevision 1\nError":        false,
	} {
		if want.MatchString(squeeze(output)) != matches {
			t.Errorf("%q: want a match to be %t", output, matches)
		}
	}
}
