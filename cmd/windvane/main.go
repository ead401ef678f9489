// Windvane is a Helm operator for Kubernetes, and its command line.
package main

import (
	"os"

	"windvane.dev/windvane/internal/cli"
	"windvane.dev/windvane/internal/render"
)

func main() {
	render.ServeIfChild()
	os.Exit(cli.Main())
}
