package release

import (
	"cmp"
	"fmt"
	"time"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/manifest"
	"windvane.dev/windvane/internal/release"
)

// outcome is what a pass has found. The problems are in the order in which they matter.
type outcome struct {
	// failure kept the pass from doing its work at all.
	failure *release.Problem
	invalid *release.Problem
	// blocker keeps the wanted revision from beginning.
	blocker *release.Problem
	// rollout holds up the newest revision.
	rollout *release.Problem
	// unwell is about the objects of a finished one.
	unwell *release.Problem

	held, foreign bool
	nextAttempt   release.Alarm

	// draft and cost are of the attempt under way: what it rendered, and how long that took.
	draft *manifest.Revision
	cost  time.Duration
}

// compose sums up the pass.
func (p *pass) compose() release.Report {
	before, steering := p.dialect.ReadStatus(p.resource), p.intent.Steering
	report := release.Report{
		Generation: p.intent.Generation, Pin: steering.Pin, Sync: before.Sync,
		Source: p.sourceFinding(before.Source), Drift: p.drifted,
	}
	if source := p.wanted.source; source == nil || !source.Pending {
		report.Sync = cmp.Or(steering.Sync, before.Sync)
	}
	if p.drifted == nil && (p.run == nil || p.outcome.held) {
		report.Drift = before.Drift // nobody has looked
	}
	if steering.Suspended(time.Now()) {
		report.Suspended = cmp.Or(steering.SuspendReason, "no reason was given")
		if !steering.SuspendUntil.IsZero() {
			report.Suspended += " (until " + steering.SuspendUntil.Format(time.RFC3339) + ")"
		}
	}
	if p.ledger != nil {
		newest := p.ledger.Newest()
		report.Revision, report.Chart = newest.Number, newest.Chart
		report.LastGood, report.Kept = p.ledger.LastGood(), p.names(p.ledger.Kept)
	}
	if report.Revision == 0 && (p.outcome.failure == nil || p.outcome.failure.Reason != release.ReasonConflict) {
		// The ledger may have been lost. Until the release is taken over again, this is all that says whose it is.
		report.Revision, report.Chart, report.LastGood = before.Revision, before.Chart, before.LastGood
	}

	problem, state := p.verdict()
	report.State, report.Reason, report.Message = state, problem.Reason, p.redact(problem.Message)
	if problem.Reason == release.ReasonRollbackRefused {
		report.Pin = 0
	}
	if state == release.StateFailing {
		next := p.outcome.nextAttempt
		if next.Set(p.rollout.Retry.At); p.ledger != nil && p.ledger.Rollout != nil && p.ledger.Rollout.Hook.RetryAt.After(time.Now()) {
			next.Set(p.ledger.Rollout.Hook.RetryAt)
		}
		if source := p.wanted.source; source != nil && problem == p.wanted.problem && source.Err != nil {
			next.Set(source.NextAttempt)
			p.alarm.Set(source.NextAttempt.Add(time.Second)) // to tell of the one after
		}
		report.NextAttempt = next.At
	}
	for _, finding := range []*release.Finding{report.Source, report.Drift} {
		if finding != nil {
			finding.Message = p.redact(finding.Message)
		}
	}
	return report
}

func (p *pass) sourceFinding(before *release.Finding) *release.Finding {
	w := p.wanted
	switch {
	case w.source == nil && w.problem != nil && (w.problem.Reason == release.ReasonSourceFailed || w.problem.Reason == release.ReasonVerificationFailed):
		return &release.Finding{Reason: w.problem.Reason, Message: w.problem.Message}
	case w.source == nil || w.source.Pending:
		return before
	case w.source.Err != nil:
		problem := p.sourceProblem()
		return &release.Finding{Reason: problem.Reason, Message: problem.Message}
	}
	// Not the commit: one that changes nothing for this release should write nothing either.
	artifact := w.source.Artifact
	return &release.Finding{True: true, Reason: release.ReasonFetched, Message: "fetched " + cmp.Or(artifact.Version, artifact.Digest)}
}

// verdict picks what the Ready condition says.
func (p *pass) verdict() (*release.Problem, release.State) {
	o := p.outcome
	if !p.intent.Deleted.IsZero() {
		return p.uninstallVerdict()
	}
	if problem := cmp.Or(o.failure, o.invalid, o.blocker); problem != nil {
		return problem, stateOf(problem)
	}
	if problem := p.unmetWish(); problem != nil {
		return problem, stateOf(problem)
	}
	rollout := p.ledger.Rollout
	switch {
	case rollout.Undoes != nil && p.intent.Steering.Pin == 0:
		return p.rollbackVerdict()
	case !rollout.Finished() && o.held:
		return release.Problemf(release.ReasonSuspended, "revision %d is unfinished, and goes on when the release is resumed", rollout.Revision), release.StateStalled
	case !rollout.Finished() && rollout.IsStalled(p.intent.Policy):
		return release.Problemf(o.rollout.Reason, "%s; %s", o.rollout.Message, howToRetry), release.StateStalled
	}
	if problem := cmp.Or(o.rollout, o.unwell); problem != nil {
		return problem, stateOf(problem)
	}
	ready := release.Problemf(release.ReasonReady, "%s is deployed as revision %d", p.ledger.Newest().Chart, rollout.Revision)
	if source := p.sourceFinding(p.dialect.ReadStatus(p.resource).Source); source != nil && !source.True {
		ready.Message += ", but its source cannot be checked for news: " + source.Message
	}
	return ready, release.StateReady
}

const howToRetry = "change the chart or the values, or try again with a new value of the annotation " + v1.AnnotationSync

// unmetWish says why what the resource asks for is not the newest revision, where no attempt was made.
func (p *pass) unmetWish() *release.Problem {
	w, ledger, steering := p.wanted, p.ledger, p.intent.Steering
	suspended := steering.Suspended(time.Now())
	// Nothing says that what runs is out of date: a source that is down does not make it unready.
	current := ledger.Rollout != nil && (steering.Pin != 0 || (w.declared != "" && w.declared == ledger.Declared))
	switch {
	case suspended && p.outcome.foreign:
		return release.Problemf(release.ReasonSuspended, "Helm's history was changed outside Windvane; resuming brings back what is declared")
	case w.problem != nil && w.problem.Reason == release.ReasonVerificationFailed && steering.Pin == 0:
		return w.problem
	case w.problem != nil && (!current || p.outcome.foreign || w.problem.Reason == release.ReasonValuesFailed && steering.Pin == 0):
		return w.problem
	case !current && suspended:
		return release.Problemf(release.ReasonSuspended, "the spec has changes that wait until the release is resumed")
	}
	return nil
}

func (p *pass) rollbackVerdict() (*release.Problem, release.State) {
	rollout := p.ledger.Rollout
	message, state := fmt.Sprintf("%s; rolled back to revision %d; %s", rollout.Undoes.Message, rollout.Target, howToRetry), release.StateStalled
	if trouble := cmp.Or(p.outcome.rollout, p.outcome.unwell); trouble != nil {
		message = fmt.Sprintf("%s; rolling back to revision %d: %s", rollout.Undoes.Message, rollout.Target, trouble.Message)
		if !rollout.Finished() && !rollout.IsStalled(p.intent.Policy) {
			state = release.StateFailing
		}
	}
	return release.Problemf(release.ReasonRolledBack, "%s", message), state
}

func (p *pass) uninstallVerdict() (*release.Problem, release.State) {
	problem := p.outcome.failure
	if problem.IsWait() {
		return release.Problemf(release.ReasonUninstalling, "%s", problem.Message), release.StateProgressing
	}
	state := release.StateFailing
	if p.ledger != nil && p.ledger.Rollout != nil && p.ledger.Rollout.IsStalled(p.intent.Policy) {
		state = release.StateStalled
	}
	return release.Problemf(problem.Reason, "cannot uninstall, and gives up after %s, or at once with deletionPolicy: Orphan: %s",
		p.intent.Policy.DeletionTimeout, problem.Message), state
}

func stateOf(problem *release.Problem) release.State {
	switch problem.Reason {
	case release.ReasonInvalidSpec, release.ReasonDependencyCycle, release.ReasonRollbackRefused, release.ReasonSuspended:
		return release.StateStalled
	}
	if problem.IsWait() {
		return release.StateProgressing
	}
	return release.StateFailing
}
