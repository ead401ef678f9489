package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"windvane.dev/windvane/test/harness"
)

// phase is what one stretch of work cost.
type phase struct {
	name      string
	wall, cpu time.Duration
	// clusterCPU is that of everything else: the control plane, and the benchmark itself.
	clusterCPU time.Duration
	memory     mebibytes
	requests   harness.Requests
}

func (p phase) writes() int { return len(p.requests.Except("leases").Where(harness.Request.IsWrite)) }

// rollOut installs releases of a chart, and upgrades them with other values.
func (r *rig) rollOut(names []string, o order, change values) (install, upgrade phase) {
	r.settle()
	install = r.phase("install", func() {
		r.declare(names, o)
		r.releases.await(names, readyAt(1))
	})
	upgrade = r.phase("upgrade", func() {
		r.set(names, change)
		r.releases.await(names, readyAt(2))
	})
	r.note(install, len(names), o.chart)
	r.note(upgrade, len(names), o.chart)
	return install, upgrade
}

// rollOutSmall does so with the small chart, or one made from it.
func (r *rig) rollOutSmall(names []string, chart string) (install, upgrade phase) {
	return r.rollOut(names, order{chart: chart}, values{"message": "two"})
}

// phase stops the clock when work returns, but counts what the operator goes on to do.
func (r *rig) phase(name string, work func()) phase {
	p := phase{name: name}
	began, used, usedByAll := time.Now(), cpuOf(r.program.PIDs()...), cpuOf(os.Getpid())
	p.memory = r.peakMemory(func() {
		work()
		p.wall = time.Since(began)
		p.clusterCPU = cpuOf(os.Getpid()) - usedByAll - (cpuOf(r.program.PIDs()...) - used)
		r.settle()
	})
	p.cpu = cpuOf(r.program.PIDs()...) - used
	p.requests = r.requests(began)
	return p
}

// requests returns the contender's requests to all clusters.
func (r *rig) requests(since time.Time) harness.Requests {
	all := r.cluster.Requests(r.t, r.user, since)
	for _, remote := range r.remotes {
		all = append(all, remote.server.Requests(r.t, remote.name, since)...)
	}
	return all
}

// restart is timed until the new process falls idle, since it should change nothing that could be awaited.
func (r *rig) restart(names []string, chart string, revision int) phase {
	p := phase{name: "restart"}
	r.program.Stop()
	began := time.Now()
	r.program.Start()
	p.memory = r.peakMemory(func() { p.wall = r.settle().Sub(began) })
	p.cpu = cpuOf(r.program.PIDs()...)
	p.requests = r.requests(began)
	r.releases.await(names, readyAt(revision))
	r.note(p, len(names), chart)
	return p
}

// chain declares the first link last, so that each of the others has to be woken.
func (r *rig) chain() time.Duration {
	r.settle()
	names := numbered("link", 10)
	for i, name := range names[1:] {
		r.declare([]string{name}, order{chart: chartName, after: names[i]})
	}
	r.releases.await(names[1:], func(release *sighting) bool { return len(release.Status.Conditions) > 0 })
	began := time.Now()
	r.install(names[:1], nil)
	r.releases.await(names, readyAt(1))
	return time.Since(began)
}

// note prints a phase as soon as it is known, since a whole run is long.
func (r *rig) note(p phase, releases int, chart string) {
	fmt.Printf("%-26s %-8s %4d of %-8s %6.1f s, %6.1f s of CPU (the cluster %5.1f), %8s, %6d requests, %6d writes\n",
		r.name, p.name, releases, chart, p.wall.Seconds(), p.cpu.Seconds(), p.clusterCPU.Seconds(), p.memory,
		len(p.requests), p.writes())
	if *verbose {
		p.breakDown(releases)
	}
}

func (p phase) breakDown(releases int) {
	counts := map[string]int{}
	for _, request := range p.requests {
		key := request.Verb + " " + cmp.Or(request.Resource, "(discovery)")
		if strings.HasPrefix(request.User, remotePrefix) {
			key += ", remote"
		} else if request.Resource == "secrets" {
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
	for _, key := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
		fmt.Printf("%7d %6.2f  %s\n", counts[key], float64(counts[key])/float64(releases), key)
	}
	fmt.Println()
}
