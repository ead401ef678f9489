// Command bench measures a windvane binary, and Flux if it is given, on fresh sandboxes, and prints each figure beside its target.
// It reads /proc, so it runs on Linux only. A missed target is no failure: the targets are for two
// idle cores, which the cluster shares.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"windvane.dev/windvane/test/harness"
)

// Only figures of this size are written into the docs.
const fullClusters, fullSets = 500, 10

var (
	binary     = flag.String("windvane", "", "the binary to measure")
	fluxDir    = flag.String("flux", "", "a folder with the programs source-, helm- and kustomize-controller, and their CRDs in crds/")
	redisDir   = flag.String("redis", "", "the folder of Bitnami's redis chart, with its dependency in place")
	docsDir    = flag.String("docs", "", "the folder whose performance.md and performance.svg get the results of a whole comparison")
	chosen     = flag.String("scenarios", "all", "all, or some of "+strings.Join(scenarioNames(), ","))
	entrants   = flag.String("contenders", "all", "in the scenarios compare, kustomize, sets and configmaps: all, or some of floor,windvane,serving,tuned,shipped")
	chosenWork = flag.String("work", "small,redis,chain", "in the scenario compare: some of these")
	fleetSize  = flag.Int("releases", 200,
		"releases in the scenarios compare, kustomize, clutter, git and diff")
	healSize  = flag.Int("present", 1000, "releases in the scenario heal")
	indexSize = flag.Int("index-mb", 100, "size of index.yaml in the scenario index")
	clusters  = flag.Int("clusters", fullClusters, "kubeconfigs in the scenarios sets and configmaps")
	servers   = flag.Int("servers", 3, "API servers that those kubeconfigs lead to")
	setCount  = flag.Int("sets", fullSets, "ReleaseSets in the scenario sets; configmaps has twice as many")
	idleFor   = flag.Duration("idle", 70*time.Second, "how long to count requests when idle; a source's default interval is 1m")
	moreFlags = flag.String("flags", "", "more flags for windvane run")
	verbose   = flag.Bool("v", false, "break requests down by verb and resource")
)

type scenario struct {
	name string
	run  func()
}

var scenarios = []scenario{
	{"compare", compare},
	{"kustomize", kustomizations},
	{"scale", scale},
	{"clutter", clutter},
	{"shards", shards},
	{"sets", addOns},
	{"configmaps", argoWork},
	{"sizes", alone(sizes)},
	{"large", alone(largeChart)},
	{"objects", alone(manyObjects)},
	{"stuck", alone(behindStuck)},
	{"fix", alone(fixOntoStuck)},
	{"index", alone(largeIndex)},
	{"git", alone(oneRepository)},
	{"diff", alone(previewOneChange)},
	{"monorepo", monorepo},
	{"overlays", overlays},
	{"encrypted", encrypted},
	{"heal", alone(heal)},
	{"promote", alone(promotion)},
	{"apply", applyAgainstHelm},
	{"dialects", eachDialect},
	{"chart", realChart},
	{"targets", manyTargets},
	{"render", renderAgainstHelm},
}

// alone is a scenario that needs one sandbox, with Windvane in it.
func alone(work func(*rig)) func() { return func() { windvane.on(work) } }

func scenarioNames() (names []string) {
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	return names
}

func main() {
	serveIfGoProgram()
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	names := scenarioNames()
	if *chosen != "all" {
		names = strings.Split(*chosen, ",")
	}
	for _, name := range names {
		if !slices.Contains(scenarioNames(), name) {
			return fmt.Errorf("there is no scenario %q; choose from %s", name, strings.Join(scenarioNames(), ", "))
		}
	}
	if *binary == "" || min(*fleetSize, *clusters, *servers, *setCount) < 1 || *healSize < 2 {
		return errors.New("give -windvane, at least 1 for -releases, -clusters, -servers and -sets, and at least 2 for -present")
	}
	// The contenders inherit the environment, and a GOGC that is meant for the compiler would change their memory.
	if err := errors.Join(os.Setenv(harness.BinaryVariable, *binary), os.Unsetenv("GOGC")); err != nil {
		return err
	}
	for _, s := range scenarios {
		if slices.Contains(names, s.name) {
			if err := s.measure(); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	return nil
}

// measure turns the panic with which the harness fails into an error.
func (s scenario) measure() (err error) {
	defer func() {
		failure := recover()
		if message, ok := failure.(string); ok {
			err = errors.New(message)
		} else if failure != nil {
			panic(failure)
		}
	}()
	s.run()
	return nil
}

// report prints one figure.
func report(what, measured, target string) {
	fmt.Printf("%-58s %-32s target: %s\n", what, measured, target)
}
