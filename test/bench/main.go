// Command bench measures a windvane binary on fresh sandboxes, and prints each figure beside its target.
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

	"windvane.dev/windvane/internal/source/sourcetest"
	"windvane.dev/windvane/test/harness"
)

var (
	binary    = flag.String("windvane", "", "the binary to measure")
	chosen    = flag.String("scenarios", "all", "all, or some of "+strings.Join(scenarioNames(), ","))
	fleetSize = flag.Int("releases", 200, "releases in the scenarios fleet and git")
	healSize  = flag.Int("present", 1000, "releases in the scenario heal")
	indexSize = flag.Int("index-mb", 100, "size of index.yaml in the scenario index")
	workers   = flag.String("workers", "", "the operator's --workers (default: its own)")
	verbose   = flag.Bool("v", false, "break requests down by verb and resource")
)

type scenario struct {
	name string
	run  func(*rig)
}

var scenarios = []scenario{
	{"fleet", fleet},
	{"stuck", behindStuck},
	{"fix", fixOntoStuck},
	{"chain", chain},
	{"index", largeIndex},
	{"git", oneRepository},
	{"heal", heal},
	{"promote", promotion},
}

func scenarioNames() (names []string) {
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	return names
}

func main() {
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
	if *binary == "" || *fleetSize < 1 || *healSize < 2 {
		return errors.New("give -windvane, at least 1 for -releases and at least 2 for -present")
	}
	if err := os.Setenv(harness.BinaryVariable, *binary); err != nil {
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
	var t sourcetest.Standalone
	defer t.Close()
	defer func() {
		failure := recover()
		if message, ok := failure.(string); ok {
			err = errors.New(message)
		} else if failure != nil {
			panic(failure)
		}
	}()
	s.run(newRig(&t))
	return nil
}

// report prints one figure.
func report(what, measured, target string) {
	fmt.Printf("%-58s %-32s target: %s\n", what, measured, target)
}
