package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"windvane.dev/windvane/test/harness"
)

// phase is what one stretch of work cost.
type phase struct {
	name, target string
	wall, cpu    time.Duration
	memory       mebibytes
	requests     harness.Requests
}

// fleet installs and upgrades many releases, and restarts the operator with them in place.
func fleet(r *rig) {
	names := numbered("app", *fleetSize)
	r.settle()
	phases := []phase{
		r.phase("install", "15 s for 200, 120 MiB, 18 requests each", func() { r.install(names, nil) }),
		r.phase("upgrade", "15 s for 200, 120 MiB, 13 requests each", func() {
			r.set(names, values{"message": "two"})
			r.releases.await(names, readyAt(2))
		}),
		r.restart(),
	}
	r.releases.await(names, readyAt(2))

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "%d releases\twall\tCPU\tpeak memory\trequests\tper release\twrites\ttarget\n", len(names))
	for _, p := range phases {
		fmt.Fprintf(table, "%s\t%.1f s\t%.1f s\t%s\t%d\t%.1f\t%d\t%s\n", p.name, p.wall.Seconds(), p.cpu.Seconds(), p.memory,
			len(p.requests), float64(len(p.requests))/float64(len(names)), len(p.requests.Where(harness.Request.IsWrite)), p.target)
	}
	r.must(table.Flush())
	fmt.Println()
	if *verbose {
		for _, p := range phases {
			p.breakDown(len(names))
		}
	}
}

// phase stops the clock when work returns, but counts what the operator goes on to do.
func (r *rig) phase(name, target string, work func()) phase {
	p := phase{name: name, target: target}
	began, used := time.Now(), cpuOf(r.operator.PID())
	p.memory = r.peakMemory(func() {
		work()
		p.wall = time.Since(began)
		r.settle()
	})
	p.cpu = cpuOf(r.operator.PID()) - used
	p.requests = r.cluster.Requests(r.t, r.operator.User, began)
	return p
}

// restart is timed until the new process falls idle, since it should change nothing that could be awaited.
func (r *rig) restart() phase {
	p := phase{name: "restart", target: "no writes"}
	r.operator.Stop()
	began := time.Now()
	r.operator.Start()
	p.memory = r.peakMemory(func() { p.wall = r.settle().Sub(began) })
	p.cpu = cpuOf(r.operator.PID())
	p.requests = r.cluster.Requests(r.t, r.operator.User, began)
	return p
}

func (p phase) breakDown(releases int) {
	counts := map[string]int{}
	for _, request := range p.requests {
		key := request.Verb + " " + cmp.Or(request.Resource, "(discovery)")
		if request.Resource == "secrets" {
			key += " in " + cmp.Or(request.Namespace, "all namespaces")
		}
		if request.DryRun {
			key += ", dry run"
		}
		if request.Code >= 400 {
			key += fmt.Sprintf(", answered %d", request.Code)
		}
		counts[key]++
	}
	fmt.Printf("Requests of the %s, in all and per release:\n", p.name)
	for _, key := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
		fmt.Printf("%7d %6.2f  %s\n", counts[key], float64(counts[key])/float64(releases), key)
	}
	fmt.Println()
}
