package core

import "time"

// stagesFor lists the stages of a reconcile. A stage may replace those that follow it.
func stagesFor(d *decision) []stage {
	resource, spec := d.seen.Resource, d.declared
	switch deleted := !spec.Metadata.Deleted.IsZero(); {
	case resource.Gone:
		return []stage{openLedger, cleanUpAfterOwner}
	case resource.Unreadable != nil && !deleted:
		return []stage{func(*decision) *stop { return blocked(resource.Unreadable) }}
	case resource.Unreadable == nil && spec.Controls.HandedTo != "":
		return []stage{openLedger, detach, connectUnlessBare, letGo, finishHandOver}
	case deleted:
		return deletionStages(d)
	}
	if spec.Monitoring.Resync > 0 {
		d.requeueAt(d.now.Add(spec.Monitoring.Resync))
	}
	return []stage{
		openLedger, connect, requireConnection,
		readInputs, readHistory, acceptInputs, noteRequests,
		chooseStep, beginRevision, continueRevision,
	}
}

// continueRevision looks after the newest revision, whether or not it has just begun.
func continueRevision(d *decision) *stop {
	switch {
	case d.Ledger.Rollout == nil:
		return d.then(saveLedger)
	case d.choice.step.Do == DoPause:
		return d.then(watchObjects, pause, settleJobs, unlockPaused, readOutputs, checkHealth, saveLedger)
	}
	return d.then(
		watchObjects, resume, updateMarks, pruneLate, runPhases, recordFailure, settleJobs, finishUninstall,
		heal, readOutputs, checkHealth, saveLedger,
	)
}

// abort ends a reconcile after a problem that no stage has dealt with.
func abort(d *decision, problem *Problem) {
	if d.flow.deleting {
		d.Findings.Failure = problem
		d.requeueAt(d.now.Add(PollInterval(d.now.Sub(d.Memory.deletedAt))))
		d.then(concludeDeletion)
		return
	}
	first := !d.Conclusion.Retry
	d.Conclusion.Retry = true
	if first {
		d.Findings.Failure = problem
		d.then(saveLedger)
	} else {
		d.then()
	}
}

// saveDelay is how long the ledger's write is put off while a new revision's objects are becoming ready.
const saveDelay = 2 * time.Second

// saveLedger stores what the reconcile has changed, unless the release has not been claimed.
//
// Objects that are ready within a moment cost no write in between. A crash in that moment is like one during the apply:
// the stored ledger has the plan, and the next process repeats the phases.
func saveLedger(d *decision) *stop {
	if d.Ledger == nil || (!d.seen.LedgerStored && !d.flow.mustSave) {
		return nil
	}
	if delayed, rollout := &d.Memory.delayedSave, d.Ledger.Rollout; awaitsOnlyHealth(d) {
		if delayed.rollout != rollout.ID { // Phases that are repeated get no new delay.
			delayed.rollout, delayed.until = rollout.ID, rollout.Since.Add(saveDelay)
		}
		if d.now.Before(delayed.until) {
			d.requeueAt(delayed.until)
			return saveAndDo(d, SaveLater, SaveLedger{})
		}
	}
	return saveAndDo(d, SaveIfChanged, SaveLedger{})
}

func awaitsOnlyHealth(d *decision) bool {
	rollout, found := d.Ledger.Rollout, d.Findings
	return found.Rollout != nil && found.Rollout.IsWait() && found.Failure == nil &&
		rollout.Failure == nil && rollout.Phase(d.spec.Policy) == PhaseHealth
}
