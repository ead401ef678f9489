package release

import (
	"fmt"
	"time"
)

// Situation is all that [Next] may look at.
type Situation struct {
	Intent *Intent
	Ledger *Ledger
	Head   Head
	// Want are the inputs as they are now; nil while the source or the values cannot be had.
	Want *Inputs
	// APIsChanged is set when an API that the templates ask about has come or gone.
	APIsChanged bool
	Now         time.Time
}

// Head is the newest of Helm's records. Its Revision is zero when there is none.
type Head struct {
	Revision int
	// Ours is set when it is the ledger's newest revision, unedited.
	Ours     bool
	Deployed bool
	// Busy is set while its status says that an operation is under way.
	Busy    bool
	Written time.Time
}

// Verb is what a pass does about revisions.
type Verb string

// The verbs.
const (
	// DoKeep carries on with the newest revision: it finishes its rollout, heals it and watches its health.
	DoKeep Verb = "keep"
	// DoHold changes no object. It only reports.
	DoHold Verb = "hold"
	// DoRevise renders a new revision.
	DoRevise Verb = "revise"
	// DoConfirm takes over the newest record if a fresh render agrees with it, and otherwise revises.
	DoConfirm Verb = "confirm"
	// DoRecheck revises only if a fresh render has another set of objects.
	DoRecheck Verb = "recheck"
	// DoRollback makes a new revision from an old one.
	DoRollback Verb = "rollback"
)

// Step is a decision.
type Step struct {
	Do Verb
	// Why goes into the revision's record, unless the changed inputs say it better.
	Why string
	// Target is the revision to roll back to.
	Target int
	// Undoes is the failure that an automatic rollback answers.
	Undoes *Problem
	// Problem is why a held release is not ready.
	Problem *Problem
	// Until is when a hold ends by itself.
	Until time.Time
}

// Foreign says whether Helm's history was changed behind our back, or is not ours yet.
func (s Situation) Foreign() bool {
	return !s.Head.Ours && (s.Head.Revision != 0 || s.Ledger.Rollout != nil)
}

// Next decides which revision a living release should be rolling out.
func Next(s Situation) Step {
	steering := s.Intent.Steering
	suspended := steering.Suspended(s.Now)
	if until := s.Head.Written.Add(s.Intent.Policy.Timeout); s.Foreign() && s.Head.Busy && s.Now.Before(until) {
		return Step{Do: DoHold, Until: until, Problem: Problemf(ReasonHelmBusy,
			"another Helm client is working on revision %d; Windvane takes over when it ends, or once it has been silent for %s",
			s.Head.Revision, s.Intent.Policy.Timeout)}
	}
	switch {
	case steering.Pin != 0 && !s.atPin():
		return Step{Do: DoRollback, Target: steering.Pin, Why: "pinned"}
	case suspended && (steering.Pin == 0 || s.Foreign() || s.Ledger.Rollout.Finished()):
		return Step{Do: DoHold, Until: steering.SuspendUntil}
	case steering.Pin != 0 && s.Foreign():
		return Step{Do: DoRollback, Target: steering.Pin, Why: "pinned, and the history was changed outside Windvane"}
	case steering.Pin != 0:
		return Step{Do: DoKeep}
	case s.Foreign():
		return s.reclaim()
	}
	if step, ok := s.revision(); ok {
		return step
	}
	return s.upkeep(true)
}

// Begins says whether the step may make a revision.
func (step Step) Begins() bool { return step.Do != DoKeep && step.Do != DoHold }

// Instead is what to do while a step cannot begin. What runs is kept running.
// What has failed is still rolled back, unless a newer revision is about to supersede it.
func (s Situation) Instead(step Step, blocker *Problem) Step {
	return s.upkeep(step.Do != DoRollback && blocker.Reason != ReasonProgressing)
}

// upkeep looks after the newest revision.
func (s Situation) upkeep(mayRollBack bool) Step {
	rollout := s.Ledger.Rollout
	if rollout == nil || s.Foreign() || s.Intent.Steering.Suspended(s.Now) {
		return Step{Do: DoHold}
	}
	if good := s.Ledger.LastGood(); mayRollBack && s.Intent.Policy.Remedy.Undo == Rollback && rollout.Action == Upgrade &&
		rollout.Failure != nil && good != 0 && good != rollout.Revision && s.Intent.Steering.Pin == 0 {
		return Step{Do: DoRollback, Target: good, Why: fmt.Sprintf("revision %d failed", rollout.Revision), Undoes: &Problem{
			Reason:  ReasonRolledBack,
			Message: fmt.Sprintf("revision %d (%s) failed: %s", rollout.Revision, s.Ledger.Newest().Chart, rollout.Failure),
		}}
	}
	return Step{Do: DoKeep}
}

// atPin says whether the newest revision of ours is the pinned one, or a rollback to it.
func (s Situation) atPin() bool {
	rollout, pin := s.Ledger.Rollout, s.Intent.Steering.Pin
	return rollout != nil && (rollout.Revision == pin || rollout.Target == pin)
}

// reclaim answers a history that is not ours.
func (s Situation) reclaim() Step {
	switch {
	case s.Want == nil:
		return Step{Do: DoHold}
	case s.Head.Revision < s.Ledger.Newest().Number:
		return Step{Do: DoRevise, Why: fmt.Sprintf("revision %d was removed outside Windvane", s.Ledger.Newest().Number)}
	case s.Head.Revision == s.Ledger.Newest().Number:
		return Step{Do: DoRevise, Why: fmt.Sprintf("revision %d was changed outside Windvane", s.Head.Revision)}
	case s.Head.Deployed:
		return Step{Do: DoConfirm, Why: fmt.Sprintf("revision %d was made outside Windvane and differs", s.Head.Revision)}
	}
	return Step{Do: DoRevise, Why: fmt.Sprintf("revision %d was left unfinished outside Windvane", s.Head.Revision)}
}

// revision says whether the inputs call for a new revision.
func (s Situation) revision() (Step, bool) {
	force := s.Intent.Steering.Force
	switch {
	case s.Want == nil:
		return Step{}, false
	case s.Ledger.Rollout == nil:
		return Step{Do: DoRevise, Why: "first install"}, true
	case *s.Want != s.Ledger.Attempted:
		return Step{Do: DoRevise}, true
	case force != "" && force != s.Ledger.Force:
		return Step{Do: DoRevise, Why: "forced"}, true
	case s.APIsChanged && s.Ledger.Rollout.Undoes == nil:
		return Step{Do: DoRecheck, Why: "the cluster's APIs changed"}, true
	}
	return Step{}, false
}

// Synced applies a new value of the sync annotation: what had been given up is tried again.
func (l *Ledger) Synced(value string, now time.Time) {
	l.Sync = value
	switch r := l.Rollout; {
	case r == nil:
	case r.Undoes != nil && r.Finished():
		l.Attempted, l.Declared, r.Undoes = l.Newest().Inputs, "", nil
	case !r.Finished():
		r.Retry(now)
	}
}

// Reverted notes that the inputs are again those of the revision that an
// automatic rollback restored. That needs no further revision.
func (l *Ledger) Reverted(want Inputs) {
	if r := l.Rollout; r != nil && r.Undoes != nil && want == l.Newest().Inputs {
		l.Attempted, r.Undoes = want, nil
	}
}
