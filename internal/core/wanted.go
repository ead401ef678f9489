package core

import (
	"time"
)

// debounceTime is how long referenced values must stay unchanged, so that a burst of edits makes one revision.
const debounceTime = time.Second

// Wanted is what the resource asks for, as far as that is known.
type Wanted struct {
	// Inputs is nil if Problem is not.
	Inputs  *Inputs
	Problem *Problem
	// Declared is the digest of the spec and the referenced values. It is empty if those cannot be read.
	Declared string
	// Optional has the IDs of the optional references that exist, and Missing are those that do not.
	Optional []string
	Missing  []ValuesRef
	// Source is nil if the reconcile has not got as far as asking for it.
	Source *SourceState
	Git    GitReads
}

// SourceState is what is known of a release's source.
type SourceState struct {
	// Pending says that there is no answer yet. The other fields are then empty.
	Pending bool
	// Artifact is the newest good one. It stays when a later fetch fails.
	Artifact *Artifact
	// Problem is why the last fetch failed, and NextAttempt is when the next is due.
	Problem     *Problem
	NextAttempt time.Time
}

// Commit returns the commit that the last fetch has brought, or "".
func (w *Wanted) Commit() string {
	if s := w.Source; s != nil && s.Artifact != nil && s.Problem == nil {
		return s.Artifact.Commit
	}
	return ""
}

// Position returns how far the release has read the source that it shares with its neighbours, or "".
func (w *Wanted) Position(spec *Spec) string {
	if s := w.Source; spec.Selection.Feed != "" && s != nil && s.Artifact != nil && s.Problem == nil {
		return spec.Selection.Origin
	}
	return w.Commit()
}

// withhold takes the inputs away. The release is then looked after as if its source were down.
func (w *Wanted) withhold(why *Problem) { w.Inputs, w.Problem = nil, why }

// inputsMemory tells inputs that were asked for from those that have only appeared.
type inputsMemory struct {
	// declared is the last Wanted.Declared, and changedAt is when it changed.
	declared  string
	changedAt time.Time
	absence   MissingValues
	force     ForceMemory
	// edition is the last Spec.Edition whose turn was given. The status may not say so yet.
	edition string
	waiting waitingChange
	// announced are the inputs whose objects were announced while they waited for dependencies.
	announced Inputs
	// announceAt is when that is tried again after a failed render.
	announceAt time.Time
}

func readInputs(d *decision) *stop {
	wanted, memory := &d.Wanted, &d.Memory.inputs
	if wanted.Problem = d.Findings.Invalid; wanted.Problem != nil {
		return nil
	}
	stop := withBackoff(d, &d.Memory.retries.inputs, nil, func(d *decision) (stop *stop) {
		*wanted, stop = ask(d, ReadInputs{})
		return stop
	})
	if stop.asks() {
		return stop
	} else if stop != nil {
		wanted.withhold(stop.problem)
		return nil
	}
	if wanted.Declared != memory.declared {
		memory.declared, memory.changedAt = wanted.Declared, d.now
	}
	if wanted.Inputs == nil || d.spec.Controls.NoDelay {
		return nil
	}
	if problem, until := memory.absence.Hold(d.Ledger, d.spec, *wanted.Inputs, wanted.Missing, d.now); problem != nil {
		wanted.withhold(problem)
		d.requeueAt(until)
	}
	return nil
}

// acceptInputs withholds inputs that nobody asked for: those from a version range that has gone down, and those
// whose wave has not come.
func acceptInputs(d *decision) *stop {
	memory, s := &d.Memory.inputs, situation(d)
	turn := TurnGiven
	if memory.edition != d.spec.Selection.Edition {
		turn = s.Turn()
	}
	d.choice.turn = &turn
	if turn == TurnGiven {
		memory.edition = d.spec.Selection.Edition
	}
	if s.Want == nil {
		return nil
	}
	switch lowered, stop := checkRange(d); {
	case stop != nil:
		return stop
	case lowered != nil:
		d.Wanted.Source = &SourceState{Problem: lowered}
		d.Wanted.withhold(lowered)
	case turn == TurnAwaited:
		d.Wanted.withhold(Waitf("waiting for its turn in a wave"))
	}
	return nil
}

// checkRange compares the offered version with the ledger's, or without a ledger with that of Helm's newest record.
func checkRange(d *decision) (lowered *Problem, _ *stop) {
	ledger, head, offered := d.Ledger, d.History.Head, *d.Wanted.Source.Artifact
	resolved := d.spec.Resolution(&offered)
	offered.Version = resolved.Version
	switch {
	case offered.Version == "" || ledger.Uninstalling():
		return nil, nil
	case ledger.Rollout != nil && situation(d).Forced():
		return nil, nil
	case ledger.Rollout != nil:
		return resolved.Source.HoldRange(ledger.RunningChoice(&offered), offered.Version), nil
	case head.Revision == 0 || head.Uninstalled:
		return nil, nil
	}
	record, stop := ask(d, ReadRecord{Revision: head.Revision})
	if stop != nil || record.Revision == 0 {
		return nil, stop
	}
	running := record.Choice
	if running.Version == "" {
		running = offered.ChoiceOf(record.Chart)
	}
	lowered = resolved.Source.HoldRange(running, offered.Version)
	return d.Memory.inputs.force.Override(lowered, d.spec.Controls.Force), nil
}

// noteRequests brings the ledger up to date with the annotations and the inputs.
func noteRequests(d *decision) *stop {
	return d.inOrder(noteSync, noteInputs, noteAPIs)
}

// noteSync answers a new value of the sync annotation: what has failed is tried again.
func noteSync(d *decision) *stop {
	ledger, sync := d.Ledger, d.spec.Controls.Sync
	rollout := ledger.Rollout
	if sync == "" || sync == ledger.Sync || (rollout != nil && d.suspended()) {
		return nil
	}
	// The rollout creates the failed Jobs again, or healing does once the rollout has finished.
	if rollout != nil && rollout.Revision == ledger.Live &&
		(!rollout.Finished() || d.spec.Monitoring.Drift.Mode == DriftHeal) {
		if stop := deleteFailedJobs(d); stop != nil {
			return stop
		}
	}
	ledger.NoteSync(sync, d.now)
	d.Memory.overwrites = nil
	return nil
}

func noteInputs(d *decision) *stop {
	ledger, wanted := d.Ledger, &d.Wanted
	switch source := wanted.Source; {
	case source != nil && source.Problem != nil && source.Problem.Code == CodeFolderGone &&
		(wanted.Declared == ledger.Declared || d.spec.Selection.Feed != ""):
		// Git has no empty folders, so the last file may have moved. Nothing is removed, but others may take it.
		ledger.Declare(func(*Item) bool { return false }, d.now, d.now)
	case wanted.Inputs != nil:
		ledger.DeclareLive(*wanted.Inputs, d.now)
		if memory := &d.Memory.inputs; memory.announced != *wanted.Inputs {
			memory.announced = Inputs{}
		}
	}
	ledger.NoteRenew(d.spec.Controls.Renew)
	if wanted.Inputs != nil {
		d.Memory.inputs.waiting.keepOnlyFor(*wanted.Inputs)
		ledger.NoteDelivery(d.spec, wanted.Source.Artifact)
		if d.spec.Selection.Feed == "" || wanted.Declared != ledger.Declared { // See [Ledger.SameAtEarlierCommit].
			ledger.NoteRepackaging(d.spec, wanted.Source.Artifact)
		}
		ledger.NoteWanted(*wanted.Inputs, d.spec.Metadata.Generation)
		if *wanted.Inputs == ledger.Attempted {
			ledger.Declared = wanted.Declared
		}
	}
	situation(d).NoteForce()
	return nil
}

func noteAPIs(d *decision) (stop *stop) {
	if len(d.Ledger.APIs) > 0 {
		d.choice.apisChanged, stop = ask(d, CheckAPIs{Served: d.Ledger.APIs})
	}
	return stop
}

// debounce makes an upgrade wait for a burst of edits to referenced values to end.
func debounce(d *decision) *stop {
	until := d.Memory.inputs.changedAt.Add(debounceTime)
	references := len(d.spec.Values.From) + len(d.spec.VariablesFrom())
	if references == 0 || d.Ledger.Rollout == nil || d.spec.Controls.NoDelay || !d.now.Before(until) {
		return nil
	}
	d.requeueAt(until)
	return blocked(Waitf("waiting a moment for further edits"))
}
