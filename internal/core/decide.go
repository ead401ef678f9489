package core

import (
	"reflect"
	"slices"
	"time"
)

// Decision is what the driver does next.
type Decision struct {
	// Operation is nil once the reconcile is over.
	Operation Operation
	// Spec has the release name and the policy that apply to the operation.
	Spec *Spec
	// Save says whether the ledger must be stored first. If that fails, the operation is not performed.
	Save Save

	// Events, Timings and Began describe what has happened since the previous decision.
	Events  []Event
	Timings []Timing
	// Began is set if a new revision has begun. It is the ledger's newest.
	Began bool
}

// Save says how the ledger is stored before an operation.
type Save int

// The ways to store the ledger.
const (
	NoSave Save = iota
	// SaveLater keeps the ledger for the next reconcile of this process, and writes nothing.
	SaveLater
	// SaveIfChanged writes the ledger unless it equals the stored one.
	SaveIfChanged
	// SaveAndVerify also checks an unchanged ledger against the cluster. It precedes what must never happen twice.
	SaveAndVerify
)

// Timing is how long a phase took, waiting included.
type Timing struct {
	Phase Phase
	Took  time.Duration
}

// Decide returns the next operation of a reconcile. The first call needs a State that has only its Memory.
//
// A reconcile is a list of stages. A stage is a function that reads from top to bottom, and calls [ask] wherever it
// needs something read or written. If that operation has no outcome yet, the stage stops, and the next call of
// Decide runs it again from the top. So whatever a stage changes before an ask must be safe to repeat.
func Decide(spec *Spec, state *State, seen *Snapshot, now time.Time) Decision {
	d := &decision{declared: spec, spec: new(Spec), State: state, seen: seen, now: now}
	if state.StartedAt.IsZero() {
		state.StartedAt, state.Findings.Invalid = now, seen.Resource.Invalid
		state.flow.stages = stagesFor(d)
	}
	d.recordOutcome()
	for flow := &state.flow; len(flow.stages) > 0; {
		*d.spec = state.inForce(spec) // A spec is large, so the stages share one copy.
		stop := flow.stages[0](d)
		if stop.asks() {
			flow.asked = keyOf(stop.operation)
			d.result.Operation, d.result.Save = stop.operation, stop.save
			break
		}
		if stop != nil {
			abort(d, stop.problem)
		}
		flow.stages, state.scratch = flow.stages[1:], scratch{}
	}
	if state.flow.mustSave {
		d.result.Save = max(d.result.Save, SaveIfChanged)
	}
	*d.spec = state.inForce(spec)
	d.result.Spec = d.spec
	return d.result
}

// decision holds the arguments and the result of one call of [Decide].
type decision struct {
	*State
	// declared is the spec as given, and spec has the release name and the policy that are in force.
	declared, spec *Spec
	seen           *Snapshot
	now            time.Time
	result         Decision
}

// stage is one part of a reconcile. It returns nil when it is complete.
type stage func(*decision) *stop

// stop is why a stage cannot go on: it needs an operation, or it has met a problem.
type stop struct {
	operation Operation
	save      Save

	problem *Problem
	// outcome is that of the operation that failed, if one did.
	outcome Outcome
	// observed marks a problem that a watch or a poll will see end, so that it is not retried with back-off.
	observed bool
	// fatal fails the revision at once, and noTimeout keeps the policy's timeout from failing it.
	fatal, noTimeout bool
}

func (s *stop) asks() bool { return s != nil && s.operation != nil }

// blocked returns the stop for a problem, or nil for nil.
func blocked(problem *Problem) *stop {
	if problem == nil {
		return nil
	}
	return &stop{problem: problem}
}

// ignoreFailure is for an operation that is only worth a try.
func ignoreFailure(s *stop) *stop {
	if s.asks() {
		return s
	}
	return nil
}

// ask returns the answer of an operation. If it has not been performed in this stage yet, or has failed, ask
// returns a stop too. It changes nothing.
func ask[T any](d *decision, operation Answering[T]) (answer T, _ *stop) {
	outcome, performed := d.scratch.outcomes[keyOf(operation)]
	if !performed {
		return answer, &stop{operation: operation}
	}
	answer, _ = outcome.Answer.(T)
	if outcome.Problem != nil {
		return answer, &stop{problem: outcome.Problem, outcome: outcome}
	}
	return answer, nil
}

// do is [ask] for an operation that has no answer.
func do(d *decision, operation Answering[None]) *stop {
	_, stop := ask(d, operation)
	return stop
}

// saveAndDo is [do] for an operation that the stored ledger must precede.
func saveAndDo(d *decision, save Save, operation Answering[None]) *stop {
	stop := do(d, operation)
	if stop.asks() {
		stop.save = save
	}
	return stop
}

// operationKey tells the operations of one stage apart.
type operationKey struct {
	kind    reflect.Type
	subject any
}

// keyOf identifies an operation by its subject if it names one, else by its value, else by its type alone.
func keyOf(operation Operation) operationKey {
	key := operationKey{kind: reflect.TypeOf(operation)}
	if named, ok := operation.(interface{ subject() any }); ok {
		key.subject = named.subject()
	} else if key.kind.Comparable() {
		key.subject = operation
	}
	return key
}

// recordOutcome keeps the outcome of the last operation for [ask], and notes in the ledger what it has changed.
func (d *decision) recordOutcome() {
	outcome := d.seen.Outcome
	if outcome == nil {
		return
	}
	if d.scratch.outcomes == nil {
		d.scratch.outcomes = map[operationKey]Outcome{}
	}
	d.scratch.outcomes[d.flow.asked] = *outcome
	d.flow.mustSave = d.flow.mustSave && outcome.SaveFailed
	if d.Ledger == nil {
		return
	}
	d.Ledger.updateItems(outcome.Items)
	for _, change := range outcome.RecordChanges {
		if known := d.Ledger.Revision(change.Revision); known != nil && known.ResourceVersion == change.From {
			known.ResourceVersion = change.To
		}
	}
}

// then replaces the stages that follow the current one.
func (d *decision) then(stages ...stage) *stop {
	d.flow.stages = append(d.flow.stages[:1:1], stages...)
	return nil
}

// inOrder runs the parts of a stage one after another, and does not run a completed part again.
func (d *decision) inOrder(parts ...stage) *stop {
	for ; d.scratch.part < len(parts); d.scratch.part++ {
		if stop := parts[d.scratch.part](d); stop != nil {
			return stop
		}
	}
	return nil
}

// notify records an event, once in a reconcile.
func (d *decision) notify(event Event) {
	if !slices.Contains(d.flow.notified, event.Message) {
		d.flow.notified = append(d.flow.notified, event.Message)
		d.result.Events = append(d.result.Events, event)
	}
}

// saveNext has the ledger stored before the next operation, whichever that is.
func (d *decision) saveNext() { d.flow.mustSave = true }

// requeueAt asks for another reconcile. The zero time asks for none.
func (d *decision) requeueAt(at time.Time) { d.Conclusion.Requeue.Set(at) }

// suspended is judged by the start of the reconcile, so that it holds throughout.
func (d *decision) suspended() bool { return d.spec.Controls.Suspended(d.StartedAt) }

// hadRelease says whether the resource's status shows that it has had a release in this cluster. The status of one
// that may change clusters cannot show that.
func (d *decision) hadRelease() bool {
	return !d.spec.Access.InstallInNewCluster && Claimant{Spec: d.spec, Status: d.seen.Resource.Status}.HadRelease()
}

// name names an object for a message.
func (d *decision) name(key Key) string { return key.In(d.spec.Release.Namespace) }
