//go:build corpus

package corpus

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"windvane.dev/windvane/test/harness"
)

const folderVariable = "WINDVANE_CORPUS"

func TestMain(m *testing.M) {
	// Each chart idles for a minute, which is only affordable if many do so at once.
	if err := flag.Set("test.parallel", "20"); err != nil {
		panic(err)
	}
	// Each then gets a small share of the processors, and some take seconds of one to render.
	harness.Flags = []string{"--render-timeout", "3m"}
	code := harness.Main(m)
	summary.print()
	os.Exit(code)
}

func TestCorpus(t *testing.T) {
	folder := os.Getenv(folderVariable)
	entries, err := os.ReadDir(folder)
	if err != nil {
		t.Fatalf("%s must name a folder of charts: %v", folderVariable, err)
	}
	entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool {
		_, err := os.Stat(filepath.Join(folder, entry.Name(), "Chart.yaml"))
		return err != nil && filepath.Ext(entry.Name()) != ".tgz"
	})
	if len(entries) == 0 {
		t.Fatalf("there is no chart in %s", folder)
	}
	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name(), ".tgz")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var result outcome
			defer func() { summary.add(name, result, t.Failed()) }()
			result = prepare(t, filepath.Join(folder, entry.Name())).run()
		})
	}
}

// outcome is what became of one chart.
type outcome struct {
	refused        bool
	objects, hooks int
	// masked counts the fields in which two renders by the CLI differ.
	masked    int
	restarted int
	// previewed counts the changes that a preview told of.
	previewed int
}

type tally struct {
	mu      sync.Mutex
	charts  map[string][]string
	checked outcome
}

var summary = tally{charts: map[string][]string{}}

const passed = "passed"

func (s *tally) add(name string, result outcome, failed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	verdict := passed
	switch {
	case failed:
		verdict = "FAILED"
	case result.refused:
		verdict = "refused, as by the helm CLI"
	default:
		s.checked.objects += result.objects
		s.checked.hooks += result.hooks
		s.checked.masked += result.masked
		s.checked.restarted += result.restarted
		s.checked.previewed += result.previewed
	}
	s.charts[verdict] = append(s.charts[verdict], name)
}

func (s *tally) print() {
	fmt.Println()
	for _, verdict := range slices.Sorted(maps.Keys(s.charts)) {
		names := slices.Sorted(slices.Values(s.charts[verdict]))
		if verdict != passed {
			fmt.Printf("%4d %s: %s\n", len(names), verdict, strings.Join(names, ", "))
			continue
		}
		fmt.Printf("%4d installed, left alone, upgraded and uninstalled\n", len(names))
		fmt.Printf("     %d objects and %d hooks equal the helm CLI's, with %d random fields masked; %d workloads restarted\n",
			s.checked.objects, s.checked.hooks, s.checked.masked, s.checked.restarted)
		fmt.Printf("     previews told of %d changes, and the upgrades made exactly those\n", s.checked.previewed)
	}
}
