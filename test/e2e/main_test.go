// Package e2e tests the windvane binary as its users meet it, against a real API server.
package e2e

import (
	"os"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }
