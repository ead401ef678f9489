package main

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"windvane.dev/windvane/internal/inputs/source/sourcetest"
	"windvane.dev/windvane/test/testenv"
)

var renderCharts = flag.String("render-charts", "",
	"in the scenario render: folders of more charts, with their dependencies in place, separated by commas")

// helmRuns is how many runs of helm template stand for a whole loop of them, which is as many new processes.
const helmRuns = 11

// renderAgainstHelm renders one release of each chart, and then many, with no cluster.
func renderAgainstHelm() {
	t := &sourcetest.Standalone{}
	defer t.Close()
	l := &laptop{t: t, repo: sourcetest.NewRepo(t)}
	home, err := os.MkdirTemp("", "bench-")
	l.must(err)
	defer os.RemoveAll(home)
	l.home = home
	l.helm, err = testenv.FindTool("helm")
	l.must(err)

	small := filepath.Join(home, chartName)
	for name, text := range chart(chartName, "1.0.0") {
		l.must(os.MkdirAll(filepath.Dir(filepath.Join(small, name)), 0o700))
		l.must(os.WriteFile(filepath.Join(small, name), []byte(text), 0o600))
	}
	for _, dir := range append([]string{small, *redisDir}, strings.Split(*renderCharts, ",")...) {
		if dir != "" {
			l.compareRenders(dir)
		}
	}
}

// compareRenders gives both tools a chart's folder for one release. For many, Windvane fetches it from a repository.
func (l *laptop) compareRenders(dir string) {
	name := l.repo.PublishDir(dir, "").Name
	declare := func(count int) string {
		var releases []values
		for _, release := range numbered("app", count) {
			releases = append(releases, values{
				"apiVersion": "windvane.dev/v1", "kind": "Release", "metadata": values{"name": release},
				"spec": values{"source": values{"helm": values{"url": l.repo.URL, "chart": name}}},
			})
		}
		return l.write("releases.yaml", values{"apiVersion": "v1", "kind": "List", "items": releases})
	}
	var helm, ours []renderRun
	one := declare(1)
	for range helmRuns {
		helm = append(helm, l.timeRender(l.helm, "template", numbered("app", 1)[0], dir, "--include-crds"))
		ours = append(ours, l.timeRender(*binary, "render", "-f", one, "--chart", dir))
	}
	theirs, single := medianRun(helm), medianRun(ours)
	many := l.timeRender(*binary, "render", "-f", declare(*fleetSize))
	if theirs.objects == 0 || single.objects != theirs.objects || many.objects != *fleetSize*theirs.objects {
		l.t.Fatalf("%s: helm made %d objects, and windvane %d for one release and %d for %d",
			name, theirs.objects, single.objects, many.objects, *fleetSize)
	}
	report("helm template of "+name, theirs.String(), "none")
	report("windvane render of it", single.String(), "no slower")
	loop := time.Duration(*fleetSize) * theirs.wall
	report(fmt.Sprintf("windvane render of %d releases of it", *fleetSize),
		fmt.Sprintf("%s: %.1f times faster than a loop", many, loop.Seconds()/many.wall.Seconds()), "20 times")
}

// renderRun is what one command took and printed.
type renderRun struct {
	wall, cpu time.Duration
	objects   int
}

func (r renderRun) String() string {
	return fmt.Sprintf("%d ms, %d ms of CPU", r.wall.Milliseconds(), r.cpu.Milliseconds())
}

func medianRun(runs []renderRun) renderRun {
	slices.SortFunc(runs, func(a, b renderRun) int { return int(a.wall - b.wall) })
	return runs[len(runs)/2]
}

func (l *laptop) timeRender(program string, args ...string) renderRun {
	out, err := os.Create(filepath.Join(l.home, "rendered.yaml"))
	l.must(err)
	defer out.Close()
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Env = []string{"HOME=" + l.home, "KUBECONFIG=" + l.write("kubeconfig", values{})}
	cmd.Stdout, cmd.Stderr = out, &stderr
	began := time.Now()
	if err := cmd.Run(); err != nil {
		l.t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, &stderr)
	}
	run := renderRun{wall: time.Since(began), cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
	text, err := os.ReadFile(out.Name())
	l.must(err)
	run.objects = bytes.Count(text, []byte("\nkind: "))
	return run
}
