package core

import "time"

// State is all that [Decide] changes: the ledger, the memory, and how far this reconcile has got.
type State struct {
	// Ledger is nil until it has been opened, and if the release is someone else's.
	Ledger *Ledger
	Memory *Memory

	StartedAt time.Time
	// Connected is set once the release's cluster can be reached, and Ledger is that of the release.
	Connected bool
	// Renamed is what the spec calls the release, if it is installed under another name.
	Renamed *Identity
	Wanted  Wanted
	History HelmHistory
	// Proposal is the revision that this reconcile has last tried to begin, or nil.
	Proposal   *Proposal
	Findings   Findings
	Conclusion Conclusion

	choice  choice
	flow    flow
	scratch scratch
}

// HelmHistory is what a reconcile has found in Helm's records.
type HelmHistory struct {
	Head Head
	// Listed is set once the records have been read.
	Listed bool
	// denied is set if the account may not read them.
	denied bool
}

// Conclusion is what a reconcile has found besides its problems, and what it asks of its caller.
type Conclusion struct {
	// Health is nil unless the running objects were checked.
	Health *Finding
	Plan   HeldPlan
	// AskedAt is for [OrderStatus.AskedAt].
	AskedAt time.Time
	// Requeue is when the release needs its next reconcile, and NextAttempt when what has failed is tried again.
	Requeue, NextAttempt Requeue
	// Retry asks for another reconcile, with the caller's back-off.
	Retry bool
	// DropRender says that a render in progress, or its result, is of no more use.
	DropRender bool
	// Released says that the resource needs its finalizer no more. Abandoned adds that its uninstall was given up.
	Released, Abandoned bool
}

// choice is what the earlier stages of a reconcile have settled for the later ones.
type choice struct {
	// reachable says that the remote cluster answered when the reconcile began.
	reachable bool
	// installedAs is the release's name in the ledger, if State.Renamed is set.
	installedAs Identity
	// turn is nil until it is settled.
	turn        *Turn
	apisChanged bool
	step        Step
	// undoing is set once the wanted step was blocked, and an undo is tried in its place.
	undoing bool
	// drafting is the action of the revision that is being prepared.
	drafting Action
	// retryAt is the ledger's RetryAt from before the rollout went on.
	retryAt time.Time
	// hookRunning is set if the rollout waits for a hook that is making progress.
	hookRunning bool
}

// flow is the position within a reconcile.
type flow struct {
	// stages begins with the current one.
	stages []stage
	asked  operationKey
	// mustSave is set until the ledger has been stored.
	mustSave bool
	// deleting is set while a problem holds up a deletion, and does not just end the reconcile.
	deleting bool
	notified []string
}

// scratch lasts for one stage, one attempt at a revision, or one phase.
type scratch struct {
	outcomes map[operationKey]Outcome
	// attempting is set once a back-off has let the attempt begin.
	attempting bool
	// apis are the cluster's APIs at that time.
	apis any
	// proposed is set once State.Proposal is that of this attempt.
	proposed bool
	// part counts the completed parts of [decision.inOrder].
	part int
	// due are the objects that pruning has decided to remove.
	due removal
}

// cost is how long the slowest render of the attempt took.
func (s *scratch) cost() (cost time.Duration) {
	for _, outcome := range s.outcomes {
		cost = max(cost, outcome.Cost)
	}
	return cost
}

// Drafting says whether a new revision is being prepared.
func (s *State) Drafting() bool { return s.choice.drafting != "" }

// InForce returns a copy of the spec with the release name, the policy and the turn that apply at this point.
func (s *State) InForce(spec *Spec) *Spec { return new(s.inForce(spec)) }

func (s *State) inForce(spec *Spec) Spec {
	current := *spec
	if s.Renamed != nil {
		current.Release = s.choice.installedAs
	}
	if s.choice.turn != nil {
		current.Selection.Turn = *s.choice.turn
	}
	switch {
	case !spec.Metadata.Deleted.IsZero():
		current.Policy = spec.PolicyFor(Uninstall)
	case s.choice.drafting != "":
		current.Policy = spec.PolicyFor(s.choice.drafting)
	case s.Connected && s.Ledger != nil:
		current.Policy = spec.PolicyOf(s.Ledger.Rollout)
	}
	return current
}

// Memory is what is remembered of a release between reconciles, and not stored. Losing it only restarts some waits.
type Memory struct {
	// ResumedAt is when this process took up the work. Time before it, and time spent suspended, counts towards no
	// timeout.
	ResumedAt time.Time

	// Each part of a reconcile that can fail backs off by itself.
	retries struct{ connect, inputs, begin, undo, phase Backoff }
	inputs  inputsMemory
	// compared is the last comparison that found the newest record to differ from the inputs.
	compared comparison
	// overwrites are the times of the recent revisions that were made over someone else's.
	overwrites []time.Time

	// delayedSave says until when a rollout's ledger need not be written. See [saveLedger].
	delayedSave struct {
		rollout string
		until   time.Time
	}

	paused bool
	// stuckRun is the run of a hook whose pod could not start when it was last seen.
	stuckRun string
	// loggedHook is the last run of a hook, with its trouble, whose log was to be saved.
	loggedHook string
	// drift is the last finding. It stands while a suspension stops the checks.
	drift          *Finding
	driftCheckedAt time.Time
	outputs        *Outputs
	// deletedAt is when this process first saw that the resource is deleted.
	deletedAt time.Time
}
