package main

import (
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/app/sandbox"
	"windvane.dev/windvane/internal/kube/shard"
	"windvane.dev/windvane/test/harness"
)

var costOnly = flag.Bool("cost-only", false, "in the scenario shards: measure only what each shard's share costs")

// crew is the processes of an operator that runs in shards.
type crew []*harness.Operator

func (c crew) Start() {
	for _, o := range c {
		o.Start()
	}
}

func (c crew) Stop() {
	for _, o := range c {
		o.Stop()
	}
}

func (c crew) Crashed() error {
	for _, o := range c {
		if err := o.Crashed(); err != nil {
			return err
		}
	}
	return nil
}

func (c crew) PIDs() (pids []int) {
	for _, o := range c {
		pids = append(pids, o.PID())
	}
	return pids
}

func (r *rig) startShard(name string, index, count int) *harness.Operator {
	return harness.StartOperator(r.t, r.cluster, harness.OperatorConfig{
		Name: name, LogLevel: "info", Flags: append([]string{"--shard", fmt.Sprintf("%d/%d", index, count), "--pprof-bind-address", harness.FreeAddress(r.t)}, strings.Fields(*moreFlags)...),
	})
}

func inShards(count int) contender {
	return contender{api: releaseAPI, start: func(r *rig) {
		r.cluster.Install(r.t)
		var c crew
		for i := range count {
			c = append(c, r.startShard(fmt.Sprint("shard-", i), i, count))
		}
		r.program = c
	}}
}

// shards gives one process and then three the same work, and takes one of the three away in each of two ways.
func shards() {
	names := numbered("app", 3**fleetSize)
	inShards(1).on(func(r *rig) { r.divide(names) })
	inShards(3).on(func(r *rig) {
		r.divide(names)
		if !*costOnly {
			r.failOver()
			r.addShard(names)
		}
	})
	if !*costOnly {
		inShards(1).on(remoteClusters)
	}
}

func gauge(o *harness.Operator, name string, labels ...string) float64 {
	value, _ := o.Metric(name, labels...)
	return value
}

func (r *rig) divide(names []string) {
	c := r.program.(crew)
	r.settle()
	began, empty := time.Now(), make([]footprint, len(c))
	for i, o := range c {
		empty[i] = r.footprintOf(o)
	}
	r.install(names, nil)
	r.set(names, values{"message": "two"})
	r.releases.await(names, readyAt(2))
	r.settle()
	for i, o := range c {
		cpu, requests := cpuOf(o.PID()), r.cluster.Requests(r.t, o.User, began).Except("leases")
		report(fmt.Sprintf("Shard %d/%d installs and upgrades its share of %d", i, len(c), len(names)),
			fmt.Sprintf("%.0f releases, %d requests, %.1f s of CPU, %.1f MiB more heap", gauge(o, "windvane_releases"), len(requests), cpu.Seconds(), r.footprintOf(o).heap-empty[i].heap),
			"an equal share")
	}
}

// awaitWork returns once a process has looked at all of its releases, and found them Ready.
func (r *rig) awaitWork(o *harness.Operator, releases float64) {
	r.poll("a shard to work", func() bool { return gauge(o, "windvane_releases", `state="Ready"`) >= releases })
}

func (r *rig) poll(what string, holds func() bool) {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("waited %s for %s", patience, what)
		}
	}
}

// failOver ends shard 1 in each way several times, since it matters how long ago its Lease was renewed.
func (r *rig) failOver() {
	c, other := r.program.(crew), r.startShard("standby", 1, 3)
	releases := gauge(c[1], "windvane_releases")
	for _, way := range []struct {
		name, target string
		end          func(*harness.Operator)
	}{{"killed", shard.DefaultPeriod.String(), (*harness.Operator).Kill}, {"stopped", "at once", (*harness.Operator).Stop}} {
		var leased, working []time.Duration
		for range 5 {
			began := time.Now()
			way.end(c[1])
			r.awaitWork(other, releases)
			working = append(working, time.Since(began))
			lease := &coordinationv1.Lease{}
			r.must(r.cluster.Client.Get(r.ctx, client.ObjectKey{Namespace: v1.SystemNamespace, Name: "windvane-1-of-3"}, lease))
			leased = append(leased, lease.Spec.AcquireTime.Sub(began))
			c[1], other = other, c[1]
			other.Start()
		}
		span := func(all []time.Duration) string {
			return fmt.Sprintf("%.2f to %.2f s", slices.Min(all).Seconds(), slices.Max(all).Seconds())
		}
		report("A standby has the Lease of a shard that is "+way.name, span(leased), way.target)
		report(fmt.Sprintf("  and has checked its %.0f releases", releases), span(working), "none")
	}
	other.Stop()
}

// addShard goes from three to four in the order of a StatefulSet, while all releases are upgraded.
func (r *rig) addShard(names []string) {
	old, began := r.program.(crew), time.Now()
	r.set(names, values{"message": "three"})
	c := crew{3: r.startShard("new-3", 3, 4)}
	for i, o := range slices.Backward(old) {
		o.Stop()
		c[i] = r.startShard(fmt.Sprint("new-", i), i, 4)
	}
	r.program = c
	r.releases.await(names, readyAt(3))
	r.settle()
	records := &metav1.PartialObjectMetadataList{}
	records.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	r.must(r.cluster.Client.List(r.ctx, records, client.InNamespace(namespace), client.MatchingLabels{"owner": "helm"}))
	refused := 0
	for _, o := range slices.Concat(old, c) {
		refused += len(r.cluster.Requests(r.t, o.User, began).To("secrets").Where(func(q harness.Request) bool { return q.Code == 409 }))
	}
	report("From 3 shards to 4 while all are upgraded",
		fmt.Sprintf("%.0f moved, %d needless revisions, %d conflicts", gauge(c[3], "windvane_releases"), len(records.Items)-3*len(names), refused), "a quarter, none, none")
}

// footprint is what a process holds at rest. Sizes are in MiB.
type footprint struct{ heap, stacks, goroutines, sockets float64 }

// footprintOf has the garbage collected first, twice for what is in pools.
func (r *rig) footprintOf(o *harness.Operator) footprint {
	for range 2 {
		response, err := http.Get("http://" + o.Flags[slices.Index(o.Flags, "--pprof-bind-address")+1] + "/debug/pprof/heap?gc=1")
		r.must(err)
		r.must(response.Body.Close())
	}
	return footprint{
		gauge(o, "go_memstats_heap_alloc_bytes") / (1 << 20), gauge(o, "go_memstats_stack_inuse_bytes") / (1 << 20),
		gauge(o, "go_goroutines"), gauge(o, "process_open_fds"),
	}
}

// remoteClusters finds what a cluster costs beyond its releases: as many are installed through one
// kubeconfig, and then through one each. All lead to the sandbox, under credentials of their own.
func remoteClusters(r *rig) {
	const clusters = 50
	o := r.program.(crew)[0]
	for i := range clusters + 1 {
		config, err := r.cluster.ConfigFor(fmt.Sprint("remote-", i), "system:masters")
		r.must(err)
		data, err := sandbox.Kubeconfig(config)
		r.must(err)
		r.must(r.cluster.Client.Create(r.ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("remote-", i)}, Data: map[string][]byte{"value": data},
		}))
	}
	remote := func(names []string, kubeconfig func(i int) int) footprint {
		r.create(names, func(i int) v1.ReleaseSpec {
			return v1.ReleaseSpec{
				Source:     v1.Source{Helm: &v1.HelmSource{URL: r.repo.URL, Chart: chartName}},
				KubeConfig: &v1.KubeConfig{SecretRef: v1.SecretKeyReference{Name: v1.ObjectName("remote-" + strconv.Itoa(kubeconfig(i)))}},
			}
		})
		r.releases.await(names, readyAt(1))
		r.settle()
		return r.footprintOf(o)
	}
	shared := func(int) int { return clusters }
	began := time.Now()
	warm, through, apart := remote(numbered("warm", clusters), shared), remote(numbered("shared", clusters), shared), remote(numbered("apart", clusters), func(i int) int { return i })
	each := func(of func(footprint) float64) float64 { return (of(apart) - 2*of(through) + of(warm)) / clusters }
	watched := map[string]bool{}
	for _, request := range r.cluster.Requests(r.t, "remote-0", began) {
		if request.Verb == "watch" {
			watched[request.Resource] = true
		}
	}
	report("One more remote cluster", fmt.Sprintf("%.0f KiB of heap, %.0f KiB of stacks, %.1f goroutines, %.1f sockets, %d watches",
		1024*each(func(f footprint) float64 { return f.heap }), 1024*each(func(f footprint) float64 { return f.stacks }),
		each(func(f footprint) float64 { return f.goroutines }), each(func(f footprint) float64 { return f.sockets }), len(watched)), "none")
}
