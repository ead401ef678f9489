// Package examples embeds the chart that `windvane sandbox --demo` releases.
package examples

import "embed"

// Charts holds the folder charts.
//
//go:embed all:charts
var Charts embed.FS
