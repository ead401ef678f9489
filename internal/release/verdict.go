package release

import (
	"cmp"
	"fmt"
	"time"

	v1 "windvane.dev/windvane/api/v1"
)

const howToRetry = "change the chart or the values, or try again with a new value of the annotation " + v1.AnnotationSync

// Findings are what one pass has found. The problems are in the order in which they matter.
type Findings struct {
	// Failure kept the pass from doing its work at all.
	Failure *Problem
	Invalid *Problem
	// Blocker keeps the wanted revision from beginning.
	Blocker *Problem
	// NoInputs is why the wanted inputs are unknown. It is a wait while the source is being fetched.
	NoInputs *Problem
	// Rollout holds up the newest revision.
	Rollout *Problem
	// Unwell is about the objects of a finished one.
	Unwell *Problem

	// Declared is the digest of the spec and the referenced values; empty if those cannot be read.
	Declared string
	// Held is set when the pass changed no object, and Foreign when the history is not ours then.
	Held, Foreign bool
}

// All returns the places of all problems.
func (f *Findings) All() []**Problem {
	return []**Problem{&f.Failure, &f.Invalid, &f.Blocker, &f.NoInputs, &f.Rollout, &f.Unwell}
}

// Blocked notes that a step cannot begin.
func (f *Findings) Blocked(step Step, blocker *Problem) {
	switch {
	case step.Do == DoRecheck && blocker.IsWait():
		// Most rechecks find nothing, and the release is as ready as it was.
	case step.Undoes == nil:
		f.Blocker = blocker
	case f.Blocker == nil:
		f.Blocker = Problemf(blocker.Reason, "%s; it cannot be rolled back: %s", step.Undoes, blocker)
	default:
		f.Blocker = Problemf(f.Blocker.Reason, "%s; and %s; it cannot be rolled back: %s", f.Blocker, step.Undoes, blocker)
	}
}

// Verdict picks what the Ready condition says. The ledger is nil if the pass
// failed before it was open, and before is the last report.
func (f *Findings) Verdict(intent *Intent, ledger *Ledger, before Report, now time.Time) (*Problem, State) {
	if !intent.Deleted.IsZero() {
		return f.uninstallVerdict(intent, ledger)
	}
	problem := cmp.Or(f.Failure, f.Invalid, f.Blocker)
	if problem == nil {
		problem = f.unmetWish(intent, ledger, now)
	}
	if problem != nil {
		return problem, stateOf(problem)
	}
	rollout := ledger.Rollout
	switch {
	case rollout.Undoes != nil && intent.Steering.Pin == 0:
		return f.rollbackVerdict(intent, rollout)
	case !rollout.Finished() && f.Held:
		return Problemf(ReasonSuspended, "revision %d is unfinished, and goes on when the release is resumed", rollout.Revision), StateStalled
	case !rollout.Finished() && rollout.IsStalled(intent.Policy):
		return Problemf(f.Rollout.Reason, "%s; %s", f.Rollout, howToRetry), StateStalled
	}
	if problem := cmp.Or(f.Rollout, f.Unwell); problem != nil {
		return problem, stateOf(problem)
	}
	if f.NoInputs != nil && f.NoInputs.IsWait() && intent.Steering.Pin == 0 && before.refusesNews(intent) {
		return &Problem{before.Reason, before.Message}, before.State // the fetch will most likely bring the same
	}
	ready := Problemf(ReasonReady, "%s is deployed as revision %d", ledger.Newest().Chart, rollout.Revision)
	if intent.Steering.Pin != 0 {
		ready.Message += ", and pinned: the spec is not followed"
	}
	return ready, StateReady
}

// refusesNews says whether the report is of this generation, and tells of a newer chart that could not be released.
func (r Report) refusesNews(intent *Intent) bool {
	switch r.Reason {
	case ReasonVerificationFailed, ReasonRenderFailed, ReasonRefused, ReasonConflict, ReasonForbidden, ReasonDependencyNotReady:
		return r.Generation == intent.Generation
	}
	return false
}

// unmetWish says why what the resource asks for is not the newest revision, where no attempt was made.
func (f *Findings) unmetWish(intent *Intent, ledger *Ledger, now time.Time) *Problem {
	suspended, pinned := intent.Steering.Suspended(now), intent.Steering.Pin != 0
	// Nothing says that what runs is out of date: a source that is down does not make it unready.
	current := ledger.Rollout != nil && (pinned || (f.Declared != "" && f.Declared == ledger.Declared))
	switch {
	case suspended && f.Foreign:
		return Problemf(ReasonSuspended, "Helm's history was changed outside Windvane; resuming brings back what is declared")
	case f.NoInputs != nil && (!current || f.Foreign):
		return f.NoInputs
	case f.NoInputs != nil && !pinned && (f.NoInputs.Reason == ReasonVerificationFailed || f.NoInputs.Reason == ReasonValuesFailed):
		return f.NoInputs
	case !current && suspended:
		return Problemf(ReasonSuspended, "the spec has changes that wait until the release is resumed")
	}
	return nil
}

func (f *Findings) rollbackVerdict(intent *Intent, rollout *Rollout) (*Problem, State) {
	message, state := fmt.Sprintf("%s; rolled back to revision %d; %s", rollout.Undoes, rollout.Target, howToRetry), StateStalled
	if trouble := cmp.Or(f.Rollout, f.Unwell); trouble != nil {
		message = fmt.Sprintf("%s; rolling back to revision %d: %s", rollout.Undoes, rollout.Target, trouble)
		if !rollout.Finished() && !rollout.IsStalled(intent.Policy) {
			state = StateFailing
		}
	}
	return &Problem{ReasonRolledBack, message}, state
}

func (f *Findings) uninstallVerdict(intent *Intent, ledger *Ledger) (*Problem, State) {
	if f.Failure.IsWait() {
		return &Problem{ReasonUninstalling, f.Failure.Message}, StateProgressing
	}
	state := StateFailing
	if ledger != nil && ledger.Uninstalling() && ledger.Rollout.IsStalled(intent.Policy) {
		state = StateStalled
	}
	return Problemf(f.Failure.Reason, "cannot uninstall, and gives up after %s, or at once with deletionPolicy: Orphan: %s",
		intent.Policy.DeletionTimeout, f.Failure), state
}

func stateOf(problem *Problem) State {
	switch problem.Reason {
	case ReasonInvalidSpec, ReasonDependencyCycle, ReasonRollbackRefused, ReasonSuspended:
		return StateStalled
	}
	if problem.IsWait() {
		return StateProgressing
	}
	return StateFailing
}
