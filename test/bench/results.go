package main

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// row is one figure of all contenders. Less is better.
type row struct {
	work, unit string
	of         func(outcome) float64
	// The target is to be better than Flux by the ratio, or else to stay within most.
	ratio, most float64
	// timesFloor, if it is set, is a second target: to take at most so many times as long as the floor.
	timesFloor float64
	// alsoServing extends the target to Flux's own kinds.
	alsoServing bool
	// figures has those that were measured, by contender.
	figures map[string]float64
}

// results is a table of the docs.
type results struct {
	// name is in the comment that opens the table there.
	name    string
	columns []contender
	rows    []row
}

func each(p phase) float64 { return float64(len(p.requests)) / float64(*fleetSize) }

func releaseRows() []row {
	return []row{
		{work: fmt.Sprintf("Install %d small releases", *fleetSize), unit: "s", ratio: 7, timesFloor: 1.4,
			of: func(o outcome) float64 { return o.install.wall.Seconds() }},
		{work: "Upgrade them", unit: "s", ratio: 11, timesFloor: 1.4,
			of: func(o outcome) float64 { return o.upgrade.wall.Seconds() }},
		{work: "Operator CPU for both", unit: "s", ratio: 10,
			of: func(o outcome) float64 { return (o.install.cpu + o.upgrade.cpu).Seconds() }},
		{work: "The cluster's CPU for both", unit: "s", ratio: 1,
			of: func(o outcome) float64 { return (o.install.clusterCPU + o.upgrade.clusterCPU).Seconds() }},
		{work: "Peak memory", unit: "MiB", most: 80,
			of: func(o outcome) float64 { return float64(max(o.install.memory, o.upgrade.memory)) }},
		{work: "API requests per install", most: 12, of: func(o outcome) float64 { return each(o.install) }},
		{work: "API requests per upgrade", most: 9, of: func(o outcome) float64 { return each(o.upgrade) }},
		{work: "Requests of a restart", most: 300, of: func(o outcome) float64 { return float64(len(o.restart.requests)) }},
		{work: "Writes of a restart", of: func(o outcome) float64 { return float64(o.restart.writes()) }},
		{work: fmt.Sprintf("Install %d of redis", redisReleases), unit: "s", ratio: 5, alsoServing: true,
			of: func(o outcome) float64 { return o.redisInstall.wall.Seconds() }},
		{work: "Upgrade those", unit: "s", ratio: 3, alsoServing: true,
			of: func(o outcome) float64 { return o.redisUpgrade.wall.Seconds() }},
		{work: "A chain of 10 dependsOn", unit: "s", most: 3, of: func(o outcome) float64 { return o.chain.Seconds() }},
	}
}

// show fills the figures in, and prints them. It reports whether they are whole, and have gone into the docs.
func (rs results) show(outcomes map[string]outcome) bool {
	for i := range rs.rows {
		row := &rs.rows[i]
		row.figures = map[string]float64{}
		for key, o := range outcomes {
			// Where the target is none at all, zero is a figure too.
			if figure := row.of(o); figure > 0 || (row.ratio+row.most == 0 && o.restart.wall+o.idle.wall > 0) {
				row.figures[key] = figure
			}
		}
	}
	fmt.Printf("\n%s\n", rs.markdown())
	if *docsDir == "" || !rs.whole() {
		return false
	}
	if err := publishTable(*docsDir, rs.name, rs.markdown()); err != nil {
		panic(err.Error())
	}
	return true
}

// whole says whether every operator has every figure.
func (rs results) whole() bool {
	return !slices.ContainsFunc(rs.rows, func(r row) bool {
		return slices.ContainsFunc(rs.columns, func(c contender) bool { return c.key != floor.key && r.cell(c.key) == "" })
	})
}

// flux is the better of Flux's two figures, or infinite if there is none.
func (r row) flux() float64 {
	best := math.Inf(1)
	for _, key := range []string{fluxShipped.key, fluxTuned.key} {
		if figure, ok := r.figures[key]; ok {
			best = min(best, figure)
		}
	}
	return best
}

func (r row) format(figure float64) string {
	text := fmt.Sprintf("%.1f", figure)
	if figure >= 100 || r.unit == "MiB" || (r.unit == "" && figure == math.Trunc(figure)) {
		text = fmt.Sprintf("%.0f", figure)
	}
	return strings.TrimSpace(text + " " + r.unit)
}

func (r row) cell(key string) string {
	if figure, ok := r.figures[key]; ok {
		return r.format(figure)
	}
	return ""
}

// verdict holds Windvane's figures against the targets.
func (r row) verdict() string {
	ours, measured := r.figures[windvane.key]
	if r.ratio == 0 {
		return judged("at most "+r.format(r.most), measured, ours <= r.most, "")
	}
	measured = measured && !math.IsInf(r.flux(), 1)
	against := func(target string, figure float64) string {
		ratio := r.flux() / figure
		return judged(target, measured && figure > 0, ratio >= r.ratio, fmt.Sprintf(", %.1f×", ratio))
	}
	verdicts := []string{against(fmt.Sprintf("%.0f× Flux", r.ratio), ours)}
	if r.alsoServing {
		verdicts = append(verdicts, against("On HelmReleases", r.figures[serving.key]))
	}
	if least := r.figures[floor.key]; r.timesFloor > 0 {
		verdicts = append(verdicts, judged(fmt.Sprintf("%.1f× the floor", r.timesFloor), ours*least > 0,
			ours/least <= r.timesFloor, fmt.Sprintf(", %.2f×", ours/least)))
	}
	return strings.Join(verdicts, ". ")
}

func judged(target string, measured, met bool, result string) string {
	switch {
	case !measured:
		return target
	case !met:
		return target + ": **missed**" + result
	}
	return target + ": met" + result
}

func (rs results) markdown() string {
	var out strings.Builder
	out.WriteString("| Work |")
	for _, c := range rs.columns {
		fmt.Fprintf(&out, " %s |", c.name)
	}
	fmt.Fprintf(&out, " Target |\n|%s\n", strings.Repeat("---|", len(rs.columns)+2))
	for _, r := range rs.rows {
		fmt.Fprintf(&out, "| %s |", r.work)
		for _, c := range rs.columns {
			fmt.Fprintf(&out, " %s |", r.cell(c.key))
		}
		fmt.Fprintf(&out, " %s |\n", r.verdict())
	}
	return out.String()
}

// publishTable replaces the table in performance.md that a comment calls by this name.
func publishTable(docs, name, table string) error {
	opening, closing := "<!-- make bench writes "+name+" -->\n", "<!-- up to here -->"
	page := filepath.Join(docs, "performance.md")
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	before, rest, _ := bytes.Cut(text, []byte(opening))
	_, after, found := bytes.Cut(rest, []byte(closing))
	if !found {
		return fmt.Errorf("%s has lost the comments around its table: put back %q and %q", page, opening, closing)
	}
	return os.WriteFile(page, slices.Concat(before, []byte(opening+"\n"+table+"\n"+closing), after), 0o644)
}
