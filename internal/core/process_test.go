package core

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// process is what one operator process has in memory.
type process struct {
	memory Memory
	// ledger and ledgerVersion are its copy of the stored ledger.
	ledger        []byte
	ledgerVersion int
	// unsaved is set if that copy is the newer one.
	unsaved bool
	// watched is what its watch shows of the records, while that lags.
	watched []RecordEntry
	lagging bool
	retries int
}

// faults say what goes wrong. Each function may be nil.
type faults struct {
	// crash is asked after each save, operation and status write.
	crash func() bool
	// fail is asked before each operation and save, for which it gets SaveLedger.
	fail func(Operation) *Problem
}

func (w *world) restart() {
	w.process = &process{memory: Memory{ResumedAt: w.now}, ledger: w.ledger, ledgerVersion: w.ledgerVersion}
}

// crashed says whether the process has just died, and starts another.
func (w *world) crashed() bool {
	if w.faults.crash == nil || !w.faults.crash() {
		return false
	}
	w.restart()
	return true
}

func (w *world) failure(operation Operation) *Problem {
	if w.faults.fail == nil {
		return nil
	}
	return w.faults.fail(operation)
}

// failOn makes every operation of one type fail.
func failOn[O Operation](w *world, reason Reason) {
	w.faults.fail = func(operation Operation) *Problem {
		if _, matches := operation.(O); matches {
			return Problemf(reason, "%T is refused, says %s", operation, password)
		}
		return nil
	}
}

func mask(_ Reason, message string) string { return strings.ReplaceAll(message, password, "***") }

// simRun is one reconcile. It does for the model what the driver does for a cluster.
type simRun struct {
	*world
	state State
	seen  Snapshot
	// inForce is the spec of the current decision.
	inForce *Spec
	outcome *Outcome
	draft   *simRecord
	listed  bool
	// stale is set once the ledger is found to be another writer's.
	stale bool
}

type anyDialect struct{ Dialect }

// reconcile returns when the next is due, or zero.
func (w *world) reconcile() (requeueAt time.Time) {
	w.t.Helper()
	r := &simRun{world: w, state: State{Memory: &w.process.memory}}
	if w.spec.Metadata.Deleted.IsZero() && w.spec.Controls.HandedTo == "" {
		w.finalizer = true
	}
	r.seen = Snapshot{Mask: mask, Resource: w.around.resource, Dialects: map[schema.GroupKind]Dialect{childKind: anyDialect{}}}
	r.seen.Resource.Status, r.seen.Resource.HasFinalizer, r.seen.Resource.Gone = w.status, w.finalizer, w.gone()
	spec := w.spec
	if !r.loop(&spec) {
		return w.now.Add(20 * time.Millisecond)
	}
	conclusion := r.state.Conclusion
	if conclusion.Released {
		w.finalizer = false
	}
	if !w.gone() {
		var report Result
		report, requeueAt = Report(&spec, &r.state, &r.seen, w.now)
		r.checkReport(report)
		w.status = report
		w.status.ReadConditions(report.Conditions())
	}
	if w.process.retries++; !conclusion.Retry {
		w.process.retries = 0
	} else {
		requeueAt = w.now.Add(Exponential{First: time.Second, Max: 30 * time.Second}.Delay(w.process.retries))
	}
	if w.crashed() {
		return w.now
	}
	return requeueAt
}

// loop says whether the reconcile has come to its end.
func (r *simRun) loop(spec *Spec) bool {
	for range 300 {
		r.observe()
		decision := Decide(spec, &r.state, &r.seen, r.now)
		r.inForce, r.trace.events = decision.Spec, append(r.trace.events, decision.Events...)
		for _, event := range decision.Events {
			r.checkNoSecret("an event", event.Message)
		}
		if decision.Operation == nil {
			return true
		}
		r.trace.operations++
		r.now = r.now.Add(time.Millisecond)
		r.outcome = &Outcome{}
		if !r.execute(decision) {
			return false
		}
		r.outcome.Problem = Mask(mask).Problem(r.outcome.Problem)
		r.seen.Outcome = r.outcome
	}
	r.t.Fatal("a reconcile does not end")
	return false
}

func (r *simRun) execute(decision Decision) (alive bool) {
	if decision.Save != NoSave {
		r.outcome.Problem = r.save(decision.Save)
		r.outcome.SaveFailed = r.outcome.Problem != nil
		if r.stale || r.crashed() {
			return false
		}
	}
	if r.outcome.Problem == nil {
		r.outcome.Problem = r.failure(decision.Operation)
	}
	if r.outcome.Problem == nil {
		r.checkClaimed(decision.Operation)
		r.outcome.Answer = r.perform(decision.Operation)
	}
	return !r.stale && !r.crashed()
}

func (r *simRun) observe() {
	r.seen.LedgerStored, r.seen.Claimants = r.process.ledger != nil, r.around.rivals
	r.seen.Versions.APIs, r.seen.Versions.HealthyObjects = r.around.apiChanged, func() int { return 0 }
	if r.listed && !r.process.lagging {
		r.seen.Records = r.entries()
	}
}

// confirm ends the reconcile if someone else has written the ledger.
func (r *simRun) confirm() {
	if r.process.ledgerVersion != r.ledgerVersion {
		r.stale = true
		r.restart()
	}
}

func (r *simRun) save(how Save) *Problem {
	data, err := json.Marshal(r.state.Ledger)
	if err != nil {
		r.t.Fatal(err)
	}
	changed := r.process.unsaved || !bytes.Equal(data, r.process.ledger)
	if how == SaveLater {
		r.process.ledger, r.process.unsaved = data, changed
		return nil
	}
	if changed || how == SaveAndVerify {
		r.confirm()
	}
	if r.stale || !changed {
		return nil
	} else if problem := r.failure(SaveLedger{}); problem != nil {
		return problem
	}
	if !r.secretNames {
		r.checkNoSecret("the ledger", string(data))
	}
	r.store(data)
	return nil
}

func (r *simRun) store(data []byte) {
	r.ledger = data
	r.ledgerVersion++
	r.process.ledger, r.process.ledgerVersion, r.process.unsaved = data, r.ledgerVersion, false
	r.trace.writes++
}

// cachedLedger returns the process's copy, or nil.
func (r *simRun) cachedLedger() (ledger *Ledger) {
	if data := r.process.ledger; data != nil {
		if err := json.Unmarshal(data, &ledger); err != nil {
			r.t.Fatal(err)
		}
	}
	return ledger
}
