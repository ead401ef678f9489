package shards

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"windvane.dev/windvane/test/harness"
)

// migration leaves no Job behind, so only the ledger knows that it has run.
var migration = harness.HookJob("{{ .Release.Name }}-{{ .Release.Revision }}", "pre-install,pre-upgrade", "sandbox/ok", "helm.sh/hook-delete-policy: hook-succeeded")

// resize replaces the processes as a rolling update does, last first. Each new one is up before an old one is stopped.
func (f *fleet) resize(count int, meanwhile func()) {
	f.T.Helper()
	old := f.shards
	f.shards = make([]*harness.Operator, count)
	for i := max(count, len(old)) - 1; i >= 0; i-- {
		if i < count {
			f.shards[i] = f.start(i, count)
		}
		if meanwhile(); i < len(old) {
			old[i].Stop()
		}
	}
	f.awaitAtWork(f.shards...)
}

func TestChangingTheCountUnderLoadRepeatsNothing(t *testing.T) {
	f := newFleet(t, 1)
	f.Publish("shop", "1.0.0", harness.Templates(settings, migration, harness.ConfigMap("{{ .Release.Name }}-random", "{{ randAlphaNum 8 }}")))
	jobs, maps := f.Track("Job"), f.Track("ConfigMap")
	var releases []*harness.Release
	revisions := map[string]int{}
	for i := range 12 {
		releases = append(releases, f.Release(fmt.Sprint("app", i), shop+"values: {round: 1}"))
		revisions[releases[i].Name] = 1
	}
	awaitAll := func() {
		for _, r := range releases {
			r.AwaitReady(revisions[r.Name])
		}
	}
	// Just before each old process is stopped, a third of the releases begin an upgrade. The last is never changed.
	for _, count := range []int{3, 2, 3, 1} {
		awaitAll()
		due := releases[:len(releases)-1]
		f.resize(count, func() {
			for _, r := range due[:min(4, len(due))] {
				revisions[r.Name]++
				r.Patch(fmt.Sprintf("values: {round: %d}", revisions[r.Name]))
				due = due[1:]
			}
		})
	}
	awaitAll()

	var hooks []string
	for _, r := range releases {
		r.Sync()
		var values []string
		for revision := 1; revision <= revisions[r.Name]; revision++ {
			hooks, values = append(hooks, fmt.Sprint(r.Name, "-", revision)), append(values, fmt.Sprint("1.0.0 ", revision))
		}
		wantEqual(t, "the revisions of "+r.Name, len(r.History()), revisions[r.Name])
		wantEqual(t, "what "+r.Name+" has shown", maps.Values(r.Name, "data.value"), values)
	}
	wantEqual(t, "the hooks that ran", slices.Sorted(slices.Values(jobs.Created())), slices.Sorted(slices.Values(hooks)))
	wantEqual(t, "the Leases", f.leases(), []string{"windvane"})
}

// Neither process has a Lease, so nothing but the ledger stands between them.
func TestASecondWriterUndoesNothing(t *testing.T) {
	h := harness.New(t, harness.Private())
	h.Publish("shop", "1.0.0", harness.Templates(settings, migration))
	h.Secret("push", map[string][]byte{"token": []byte("ours")})
	jobs, maps := h.Track("Job"), h.Track("ConfigMap")
	r := h.Release("shop", "source: {interval: 1h, webhookSecretRef: {name: push}}\nvalues: {round: 1}")
	r.AwaitReady(1)
	config := h.Operator.OperatorConfig
	config.Name += "-second"
	writers := []*harness.Operator{h.Operator, harness.StartOperator(t, h.Cluster, config)}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(writers[1].Log())
		}
	})
	awaitPeace := func(revision int) {
		t.Helper()
		r.AwaitReady(revision)
		h.Eventually("both to agree, and to write no more", func() bool {
			mark := h.Mark()
			r.Sync()
			return !slices.ContainsFunc(writers, func(o *harness.Operator) bool {
				writes := h.Cluster.Requests(t, o.User, mark).Where(harness.Request.IsWrite)
				return len(writes.To("configmaps", "jobs")) > 0 || len(writes.To("releases")) > 1 || metric(o, "windvane_releases", `state="Ready"`) != 1
			})
		})
	}
	awaitPeace(1)

	// Only one hears of each new chart. To the other its revision looks like an intruder's, and its objects like drift.
	for i, informed := range writers {
		h.Publish("shop", fmt.Sprintf("1.%d.0", i+1), harness.Templates(settings, migration))
		h.Eventually("the push to be accepted", func() bool { return push(h, informed, "ours") == http.StatusAccepted })
		awaitPeace(i + 2)
	}
	r.Patch("values: {round: 2}")
	awaitPeace(4)

	wantEqual(t, "history", r.History().String(), "1 superseded, 2 superseded, 3 superseded, 4 deployed")
	wantEqual(t, "what was shown", maps.Values("shop", "data.value"), []string{"1.0.0 1", "1.1.0 1", "1.2.0 1", "1.2.0 2"})
	wantEqual(t, "the hooks that ran", jobs.Created(), []string{"shop-1", "shop-2", "shop-3", "shop-4"})
	if stopped := h.Cluster.Requests(t, writers[1].User, time.Time{}).To("secrets").Where(func(r harness.Request) bool {
		return r.Namespace == config.SystemNamespace && r.Verb == "get"
	}); len(stopped) == 0 {
		t.Error("the second writer never had to read the ledger again")
	}
}
