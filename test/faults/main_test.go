// Package faults holds the operator to docs/reliability.md: it fails, kills and misleads it, and checks that nothing is lost.
package faults

import (
	"flag"
	"os"
	"testing"

	"windvane.dev/windvane/test/harness"
)

var (
	seed = flag.Uint64("seed", 1, "decides the random schedule")
	soak = flag.Duration("soak", 0, "how long the random schedule goes on; with any length, every write is failed in every way")
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }
