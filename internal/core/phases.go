package core

import (
	"slices"
	"time"
)

// watchObjects precedes every write: an edit between a write and the start of its watch would never be seen.
func watchObjects(d *decision) *stop { return do(d, WatchObjects{}) }

// pause holds the rollout. No object is changed, and the time does not count towards a timeout.
func pause(d *decision) *stop {
	d.Memory.paused = true
	d.Findings.Paused, d.Findings.Foreign = true, situation(d).Foreign()
	return nil
}

// unlockPaused unlocks a pending record, since people suspend a release to use the helm CLI on it.
func unlockPaused(d *decision) *stop {
	if d.Findings.Foreign {
		return nil
	}
	return unlock(d, "Suspended before it finished")
}

func resume(d *decision) *stop {
	if d.Memory.paused {
		d.Memory.paused, d.Memory.ResumedAt = false, d.now
	}
	d.choice.retryAt = d.Ledger.RetryAt(d.spec)
	return nil
}

// updateMarks brings the labels and owner references up to date. A resource restored from a backup has a new UID.
func updateMarks(d *decision) *stop {
	ledger, digest := d.Ledger, d.spec.Marks.Digest()
	if digest == ledger.Marks || ledger.Uninstalling() {
		return nil
	}
	if ledger.Live != 0 {
		if stop := do(d, UpdateMarks{Items: copies(ledger.LiveItems())}); stop != nil {
			return stop
		}
	}
	ledger.Marks = digest
	return nil
}

// runPhases takes the rollout as far as it goes without waiting. Findings.Rollout says what holds it up.
func runPhases(d *decision) *stop {
	for rollout := d.Ledger.Rollout; !rollout.Finished(); d.scratch = (scratch{}) {
		if rollout.IsStalled(d.spec.Policy) {
			d.Findings.Rollout = rollout.Failure
			break
		}
		phase := rollout.Phase(d.spec.Policy)
		stop := attemptPhase(d, phase)
		if stop.asks() {
			return stop
		} else if stop != nil {
			d.Findings.Rollout = checkTimeout(d, stop)
			break
		}
		d.result.Timings = append(d.result.Timings, Timing{phase, d.now.Sub(phaseStart(d))})
		rollout.Complete(phase, d.now)
	}
	if next := d.Ledger.RetryAt(d.spec); !next.Equal(d.choice.retryAt) {
		d.requeueAt(next) // A revision has failed, or an undo has ended, since the step was chosen.
	}
	return nil
}

// phaseKey changes when a failed phase is worth another attempt at once.
type phaseKey struct {
	rollout        string
	phase          Phase
	generation     int64
	sync           string
	healthyObjects int
	apis, client   any
}

func keyOfPhase(d *decision, phase Phase) phaseKey {
	versions := d.seen.Versions
	return phaseKey{
		d.Ledger.Rollout.ID, phase, d.spec.Metadata.Generation, d.spec.Controls.Sync,
		versions.HealthyObjects(), versions.APIs, versions.Client,
	}
}

func attemptPhase(d *decision, phase Phase) *stop {
	retry := &d.Memory.retries.phase
	if !d.scratch.attempting && retry.Problem != nil && retry.TooEarly(keyOfPhase(d, phase), d.now) {
		d.requeueAt(retry.At)
		return blocked(retry.Problem)
	}
	d.scratch.attempting = true
	stop := runPhase(d, phase)
	if stop != nil && !stop.asks() && stop.outcome.Problem == nil {
		stop.problem = d.seen.Mask.Problem(stop.problem) // It may be stored, and an object's name may hold a secret.
	}
	switch {
	case stop.asks():
		return stop
	case stop == nil || stop.observed:
	case stop.problem.IsWait():
		poll(d)
	default:
		retry.Fail(keyOfPhase(d, phase), stop.problem, d.now, 0)
		d.requeueAt(retry.At)
		return stop
	}
	*retry = Backoff{}
	return stop
}

func runPhase(d *decision, phase Phase) *stop {
	switch phase {
	case PhaseSupersede:
		return supersede(d)
	case PhaseApply:
		return apply(d)
	case PhasePrune:
		return prune(d)
	case PhaseHealth:
		return awaitHealth(d)
	case PhaseRecord:
		if d.Ledger.Uninstalling() {
			return d.inOrder(removeRemains, removeHistory)
		}
		return recordDeployed(d)
	}
	return runHooks(d, phase)
}

// checkTimeout fails the revision when its time is up, or at once if the stop says so. It returns what to report.
// A failed revision is still watched, and may yet become deployed.
func checkTimeout(d *decision, stop *stop) *Problem {
	rollout, problem := d.Ledger.Rollout, stop.problem
	if rollout.Action == Uninstall && !rollout.ResourceStays && !stop.fatal {
		return problem // A deletion has a deadline of its own.
	}
	deadline := phaseDeadline(d)
	late := !stop.noTimeout && !d.now.Before(deadline)
	if problem.IsWait() && (late || rollout.Failure != nil) {
		timedOut := *problem
		timedOut.Reason = ReasonTimedOut
		problem = &timedOut
	}
	switch {
	case (late || stop.fatal) && (rollout.Failure == nil || rollout.IsStalled(d.spec.Policy)):
		d.Ledger.Fail(problem, rollout.Phase(d.spec.Policy), d.now)
		d.requeueAt(d.now) // The failure may call for a remedy.
	case rollout.Failure == nil && !stop.noTimeout:
		d.requeueAt(deadline)
	}
	return problem
}

// recordFailure marks a failed revision's record, so that it never locks out the helm CLI.
func recordFailure(d *decision) *stop {
	if rollout := d.Ledger.Rollout; rollout != nil && rollout.Failure != nil {
		return unlock(d, "Failed: "+rollout.Failure.Message)
	}
	return nil
}

// phaseStart is when the timeout of the current phase or hook began to count.
func phaseStart(d *decision) time.Time {
	return slices.MaxFunc([]time.Time{d.Ledger.Rollout.Since, d.Memory.ResumedAt}, time.Time.Compare)
}

func phaseDeadline(d *decision) time.Time {
	if timeout := d.spec.Policy.Test.Timeout; timeout > 0 && d.Ledger.Rollout.Hook.Phase == PhaseTest {
		return phaseStart(d).Add(timeout)
	}
	return phaseStart(d).Add(d.spec.Policy.Timeout)
}

// poll asks for another look at something that no watch is sure to report.
func poll(d *decision) { d.requeueAt(d.now.Add(PollInterval(d.now.Sub(phaseStart(d))))) }

// waitFor is the stop for a wait that has its own limit.
func waitFor(format string, args ...any) *stop {
	return &stop{problem: Waitf(format, args...), observed: true, noTimeout: true}
}
