package core

import (
	"fmt"
	"slices"
	"testing"
	"time"

	v1 "windvane.dev/windvane/api/v1"
)

func TestWhatFollowsAFailedRevision(t *testing.T) {
	const failedTwice = "failed failed"
	for name, c := range map[string]struct {
		upgrade bool
		remedy  Remedy
		// history is Helm's an hour later, and message a part of what the status then says.
		history, objects string
		state            Readiness
		reason           Reason
		message          string
	}{
		"an install stays": {
			history: "failed", state: StateFailing, reason: ReasonTimedOut, message: "server is not ready",
		},
		"an install is tried again": {
			remedy: Remedy{Retries: 1}, history: failedTwice, state: StateFailing, reason: ReasonTimedOut,
		},
		"an install is uninstalled between tries": {
			remedy: Remedy{Retries: 1, Undo: Uninstall}, history: "failed", state: StateFailing, reason: ReasonTimedOut,
		},
		"an install is uninstalled in the end": {
			remedy: Remedy{Retries: 1, Undo: Uninstall, UndoLast: true}, objects: "data",
			state: StateStalled, reason: ReasonTimedOut, message: "it was uninstalled",
		},
		"an install has nothing to roll back to": {
			remedy: Remedy{Undo: Rollback, UndoLast: true}, history: "failed", state: StateFailing, reason: ReasonTimedOut,
		},
		"an upgrade stays": {
			upgrade: true, history: "deployed failed", state: StateFailing, reason: ReasonTimedOut,
		},
		"an upgrade is rolled back": {
			upgrade: true, remedy: Remedy{Undo: Rollback, UndoLast: true}, history: "superseded failed deployed",
			state: StateStalled, reason: ReasonRolledBack, message: "rolled back to revision 1",
		},
		"an upgrade is rolled back between tries": {
			upgrade: true, remedy: Remedy{Retries: 1, Undo: Rollback, Pause: time.Minute},
			history: "superseded failed deployed failed", state: StateFailing, reason: ReasonTimedOut,
		},
		"an upgrade is rolled back only for a failed test": {
			upgrade: true, remedy: Remedy{Undo: Rollback, UndoLast: true, UndoOnly: PhaseTest},
			history: "deployed failed", state: StateFailing, reason: ReasonTimedOut,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.spec.Policy.Remedy = c.remedy
			if c.upgrade {
				w.publish(chartOf("1.0.0", volume))
			}
			w.publish(chartOf("2.0.0", volume).broken())
			w.expect(StateProgressing, ReasonProgressing, "server is not ready")
			w.run(time.Hour)
			w.expect(c.state, c.reason, c.message)
			w.equal("the history", w.history(), c.history)
			if c.objects != "" {
				w.equal("the objects", w.names(), c.objects)
			}
			w.publish(chartOf("3.0.0", volume))
			w.expect(StateReady, ReasonReady, "shop 3.0.0")
		})
	}
}

func TestAReleaseDoesNotWaitForItsOwnResource(t *testing.T) {
	w := newWorld(t)
	self := Ref{Key: Key(w.spec.Owner), Version: "v1"}
	w.publish(chartOf("1.0.0", self))
	w.objects[self.Key].unhealthy = true
	w.settle()
	w.expectReady(1)
}

func TestTimeouts(t *testing.T) {
	waiting := func(w *world) { w.publish(chartOf("1.0.0").broken()) }
	scenarios(t, map[string]func(*world){
		"a failed revision that recovers becomes deployed": func(w *world) {
			waiting(w)
			w.run(time.Minute)
			w.expect(StateFailing, ReasonTimedOut)
			w.equal("the description", w.records[1].description, "Failed: server is not ready")
			w.objects[server.Key].unhealthy = false
			w.settle()
			w.expectReady(1)
		},
		"a restart starts the timeout again": func(w *world) {
			waiting(w)
			w.now = w.now.Add(time.Hour)
			w.restart()
			w.settle()
			w.expect(StateProgressing, ReasonProgressing)
		},
		"a suspension unlocks the record, and stops the clock": func(w *world) {
			waiting(w)
			w.spec.Controls = Controls{Suspend: true, SuspendUntil: w.now.Add(time.Hour)}
			w.run(59 * time.Minute)
			w.expect(StateStalled, ReasonSuspended, "revision 1 is unfinished")
			w.equal("the history", w.history(), "failed")
			w.run(90 * time.Second)
			w.expect(StateProgressing, ReasonProgressing)
		},
		"without wait an unhealthy release is ready, and says that it is not healthy": func(w *world) {
			w.spec.Policy.Wait = false
			waiting(w)
			w.expectReady(1)
			w.equal("healthy", w.status.Checks.Health.True, false)
		},
		"an apply that fails backs off, and fails the revision in the end": func(w *world) {
			failOn[ApplyObjects](w, ReasonApplyFailed)
			w.run(30 * time.Second)
			w.expect(StateFailing, ReasonApplyFailed, "***")
			w.equal("a next attempt", w.status.NextAttempt.After(w.now), true)
			w.equal("the history", w.history(), "pending-install")
			w.run(time.Minute)
			w.equal("the history", w.history(), "failed")
			w.faults.fail = nil
			w.run(time.Minute)
			w.expectReady(1)
		},
		"a newer revision supersedes one that waits": func(w *world) {
			w.spec.Policy.Remedy = Remedy{Undo: Rollback, UndoLast: true}
			w.settle()
			w.publish(chartOf("2.0.0").broken())
			w.spec.Controls.Sync = "again"
			w.settle()
			w.equal("the history after a sync", w.history(), "deployed pending-upgrade")
			w.publish(chartOf("3.0.0"))
			w.expectReady(3)
			w.equal("the history", w.history(), "superseded superseded deployed")
		},
		"an automatic rollback does not loop, and reverting the spec then needs no revision": func(w *world) {
			w.spec.Policy.Remedy = Remedy{Undo: Rollback, UndoLast: true}
			w.publish(chartOf("1.0.0"))
			w.publish(chartOf("2.0.0").broken())
			w.run(time.Hour)
			w.edit(func(spec *Spec) { spec.Policy.MaxHistory = 20 })
			w.run(time.Hour)
			w.equal("the history", w.history(), "superseded failed deployed")
			w.spec.Controls.Sync = "again"
			w.run(time.Hour)
			w.equal("the history after a sync", w.history(), "superseded failed superseded failed deployed")
			w.publish(chartOf("1.0.0"))
			w.expectReady(5)
		},
		"a sync tries again what was rolled back": func(w *world) {
			w.spec.Policy.Remedy = Remedy{Undo: Rollback, UndoLast: true}
			w.publish(chartOf("1.0.0"))
			w.publish(chartOf("2.0.0").broken())
			w.run(time.Hour)
			w.source.chart.unhealthy = false
			w.spec.Controls.Sync = "again"
			w.settle()
			w.expectReady(4)
			w.equal("the handled sync", w.status.Handled.Sync, "again")
		},
		"what was given up is not tried again when the ledger is lost": func(w *world) {
			w.spec.Policy.Remedy = Remedy{Undo: Rollback, UndoLast: true}
			w.publish(chartOf("1.0.0"))
			w.publish(chartOf("2.0.0").broken())
			w.run(time.Hour)
			w.ledger = nil
			w.restart()
			w.run(time.Hour)
			w.expect(StateStalled, ReasonRolledBack)
			w.equal("the history", w.history(), "superseded failed deployed")
		},
	})
}

func TestTheHistoryIsTrimmed(t *testing.T) {
	w := newWorld(t)
	w.spec.Policy.MaxHistory = 2
	w.publish(chartOf("1.0.0"))
	for i := range 3 {
		w.publish(chartOf(fmt.Sprint("2.0.", i)).broken())
	}
	w.equal("the history, with the last good revision", w.history(), "deployed superseded pending-upgrade")
	failOn[DeleteRecords](w, ReasonForbidden)
	w.publish(chartOf("3.0.0"))
	w.expectReady(5)
	w.expectEvent(v1.EventHistoryKept, "is refused")
}

func TestJobsOfTheTemplates(t *testing.T) {
	scenarios(t, map[string]func(*world){
		"one that deletes itself runs once": func(w *world) {
			w.publish(chartOf("1.0.0", importJob, extra))
			w.run(time.Hour)
			w.expectReady(1)
			w.equal("the runs and the objects", fmt.Sprint(w.trace.runs, w.names()), "[import]extra server settings")
		},
		"one that fails fails the revision at once, and a sync runs it again": func(w *world) {
			w.around.jobs["import"] = []jobPhase{jobFailed, jobSucceeded}
			w.publish(chartOf("1.0.0", importJob))
			w.expect(StateFailing, ReasonUnhealthy, "import failed: its log has ***")
			w.spec.Controls.Sync = "again"
			w.settle()
			w.expectReady(1)
			w.equal("the runs", w.runsOf("import"), 2)
		},
		"one that is deleted while it runs is released, and created again": func(w *world) {
			w.around.jobs["import"] = []jobPhase{jobRunning, jobSucceeded}
			w.publish(chartOf("1.0.0", importJob))
			w.remove(importJob.Key)
			w.settle()
			w.expectReady(1)
			w.equal("the runs", w.runsOf("import"), 2)
		},
	})
}

func TestHealing(t *testing.T) {
	drift := func(w *world) bool {
		w.objects[settings.Key].drifted = true
		w.settle()
		return w.objects[settings.Key].drifted
	}
	for name, c := range map[string]struct {
		setUp          func(w *world)
		stays, reports bool
	}{
		"by default":        {setUp: func(*world) {}},
		"only reported":     {setUp: func(w *world) { w.spec.Monitoring.Drift.Mode = DriftReport }, stays: true, reports: true},
		"ignored":           {setUp: func(w *world) { w.spec.Monitoring.Drift.Mode = DriftIgnore }, stays: true},
		"suspended":         {setUp: func(w *world) { w.spec.Controls.Suspend = true }, stays: true},
		"with no source":    {setUp: func(w *world) { w.source.down = true }},
		"between two looks": {setUp: func(w *world) { w.spec.Monitoring.Drift.Period = time.Hour }, stays: true},
		"while a pre-hook runs": {stays: true, setUp: func(w *world) {
			w.around.jobs["migrate"] = []jobPhase{jobRunning}
			w.publish(chartOf("2.0.0").withHooks(migrateHook))
		}},
		"after a pre-hook has failed": {setUp: func(w *world) {
			w.around.jobs["migrate"] = []jobPhase{jobFailed}
			w.publish(chartOf("2.0.0").withHooks(migrateHook))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.settle()
			c.setUp(w)
			w.settle()
			w.equal("the drift stays", drift(w), c.stays)
			w.equal("it is reported", w.status.Checks.Drift != nil && w.status.Checks.Drift.True, c.reports)
		})
	}
}

func TestTheLedgerWaitsAMomentForHealth(t *testing.T) {
	// Each scenario begins just after the apply, while the Deployment is not ready.
	applied := func(w *world) {
		w.source.chart = chartOf("1.0.0").broken().withHooks(jobHook("migrate", "pre-install"))
		w.run(time.Second)
		w.equal("the phases in the stored ledger", slices.Contains(w.storedLedger().Rollout.Done, PhaseApply), false)
	}
	scenarios(t, map[string]func(*world){
		"it is written once if that comes soon": func(w *world) {
			applied(w)
			before := w.ledgerVersion
			w.objects[server.Key].unhealthy = false
			w.settle()
			w.expectReady(1)
			w.equal("writes of the ledger", w.ledgerVersion-before, 1)
			w.equal("the stored rollout has finished", w.storedLedger().Rollout.Finished(), true)
		},
		"it is written if that takes longer": func(w *world) {
			applied(w)
			w.run(saveDelay)
			w.equal("the stored phase", w.storedLedger().Rollout.Phase(w.spec.Policy), PhaseHealth)
		},
		"it is written in time even if what was kept is lost again and again": func(w *world) {
			applied(w)
			for range 5 {
				w.process.ledger, w.process.unsaved = w.ledger, false
				w.run(time.Second)
			}
			w.equal("the stored phase", w.storedLedger().Rollout.Phase(w.spec.Policy), PhaseHealth)
		},
		"a handover that has only the plan still unlocks the record": func(w *world) {
			w.source.chart = chartOf("1.0.0").broken()
			w.run(time.Second)
			w.restart()
			w.spec.Controls.HandedTo = "Release team/other"
			w.settle()
			w.equal("the history", w.history(), "failed")
		},
		"a crash repeats no hook and makes no revision": func(w *world) {
			applied(w)
			w.restart()
			w.settle()
			w.objects[server.Key].unhealthy = false
			w.settle()
			w.expectReady(1)
			w.equal("runs of the hook", w.runsOf("migrate"), 1)
		},
	})
}
