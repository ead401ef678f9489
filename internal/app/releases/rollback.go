package releases

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/store/history"
	"windvane.dev/windvane/internal/store/ledger"
)

// After a rollback is requested, the status is polled at this interval, for at most this long, to see whether the
// operator refuses it.
const refusalPollInterval, refusalTimeout = 200 * time.Millisecond, 10 * time.Second

// RollbackTargets checks which revisions of one release can be rolled back to.
type RollbackTargets struct {
	// Each field is nil if the user may not read it.
	records *history.Store
	ledger  *core.Ledger
}

// RollbackTargets reads as much of a release's records and ledger as the user may.
func (ed Editor) RollbackTargets(ctx context.Context, e Entry) RollbackTargets {
	var known RollbackTargets
	if records, _, err := ed.reader.Inspector.recordsOf(ctx, e); err == nil {
		known.records = records
	}
	core, err := coreclient.NewForConfig(ed.reader.catalog.config)
	if err != nil {
		return known
	}
	secrets := core.Secrets(ed.reader.SystemNamespace)
	ledgers := ledger.LoadOwn(ctx, secrets, &e.Spec)
	if ledgers == nil {
		ledgers, _ = ledger.LoadReadOnly(ctx, secrets) // it is empty after an error
	}
	if entry, _ := ledgers.Owned(ctx, e.Spec.Owner); entry != nil {
		known.ledger = entry.Ledger
	}
	return known
}

// Check returns an error for a revision that the operator would refuse, and a warning for one that was never healthy.
// It skips checks whose data the user may not read. [Editor.RollBack] then gets the refusal from the operator.
func (b RollbackTargets) Check(ctx context.Context, target int) (warning string, err error) {
	refuse := func(why string) (string, error) {
		return "", core.Problemf(core.ReasonRollbackRefused, "cannot roll back to revision %d: %s", target, why)
	}
	var record *history.Record
	if b.records != nil {
		record, err = b.records.Get(ctx, target)
		switch {
		case errors.Is(err, history.ErrMissing):
			return refuse("there is no such record; `windvane history` lists those there are")
		case errors.Is(err, history.ErrDamaged):
			return refuse("its record is damaged; choose another from `windvane history`")
		}
	}
	if b.ledger != nil {
		known := b.ledger.Revision(target)
		if known == nil || (record != nil && record.Digest() != known.Digest) {
			return refuse("Windvane did not write or confirm such a record, so it would not apply it; " +
				"if you trust the record, suspend the release and use `helm rollback`")
		}
	}
	if !b.wasGood(target, record) {
		warning = fmt.Sprintf("revision %d never was healthy, so a rollback to it is likely to fail too", target)
	}
	return warning, nil
}

// wasGood says whether a record's revision was ever healthy. The ledger knows that best, if it may be read.
func (b RollbackTargets) wasGood(revision int, record *history.Record) bool {
	if b.ledger != nil {
		if known := b.ledger.Revision(revision); known != nil {
			return known.Good
		}
	}
	return record == nil || record.WasDeployed()
}

// RollBack pins a release to a revision, and returns its number. A target of zero means the last good revision before
// the newest. It waits a few seconds for the operator. If the operator refuses, it removes the new pin and returns an
// error.
func (ed Editor) RollBack(ctx context.Context, e Entry, target int) (int, Handled, error) {
	var err error
	known := ed.RollbackTargets(ctx, e)
	if target == 0 {
		if target, err = ed.previousGood(ctx, e, known); err != nil {
			return 0, nil, err
		}
	}
	if _, err := known.Check(ctx, target); err != nil {
		return 0, nil, err
	}
	request := pinRequest{before: e, target: target, newest: ed.reader.Inspector.Inspect(ctx, e).Revision.Number}
	if err := ed.annotate(ctx, e, map[string]any{v1.AnnotationRollbackTo: strconv.Itoa(target)}); err != nil {
		return 0, nil, err
	}
	return target, request.handled, ed.awaitRefusal(ctx, request)
}

// pinRequest is a pin that has been set, with the resource and its newest revision as they were before.
type pinRequest struct {
	before         Entry
	target, newest int
}

func (p pinRequest) handled(now Entry, s Status) bool {
	return p.refused(now) || p.noticed(now) || p.target == p.newest ||
		p.target == p.before.Spec.Controls.Pin || hasNewRevision(now, s, p.newest)
}

// noticed says whether the operator has written a new Pinned condition since the request.
func (p pinRequest) noticed(now Entry) bool {
	return now.observedPin != "" && now.observedPin != p.before.observedPin
}

func (p pinRequest) refused(now Entry) bool {
	was := p.before
	switch now.Report.Reason {
	case core.ReasonRollbackRefused:
		// An unchanged refusal is about the pin that was there before.
		return now.Report.Message != was.Report.Message || p.target == was.Spec.Controls.Pin
	case core.ReasonRefused, core.ReasonConflict, core.ReasonForbidden:
		return p.noticed(now) && p.target != p.newest && now.Report.Revision == was.Report.Revision
	}
	return false
}

// awaitRefusal removes the pin if the operator refuses it, because a refused pin would block every later change.
func (ed Editor) awaitRefusal(ctx context.Context, p pinRequest) error {
	for deadline := time.Now().Add(refusalTimeout); time.Now().Before(deadline); time.Sleep(refusalPollInterval) {
		now, err := ed.reader.Refresh(ctx, p.before)
		switch {
		case err != nil:
			return fmt.Errorf("the pin is set, but the operator's answer is unknown: %w", err)
		case p.refused(now):
			return ed.revertPin(ctx, p, now.Report.Message)
		case p.handled(now, statusOf(now)):
			return nil
		}
	}
	return nil
}

func (ed Editor) revertPin(ctx context.Context, p pinRequest, refusal string) error {
	var restored any
	outcome := "no pin is left"
	if pin := p.before.Spec.Controls.Pin; pin != 0 && p.before.Report.Reason != core.ReasonRollbackRefused {
		restored, outcome = strconv.Itoa(pin), fmt.Sprint("it stays pinned to revision ", pin)
	}
	if err := ed.annotate(ctx, p.before, map[string]any{v1.AnnotationRollbackTo: restored}); err != nil {
		outcome = fmt.Sprintf("the pin could not be removed (%v)", err)
	}
	return core.Problemf(core.ReasonRollbackRefused, "the operator refuses the rollback, and %s: %s", outcome, refusal)
}

func (ed Editor) previousGood(ctx context.Context, e Entry, known RollbackTargets) (int, error) {
	if pin := e.Spec.Controls.Pin; pin != 0 {
		return 0, fmt.Errorf("%s is pinned to revision %d already; name the revision to go to, from `windvane history`",
			e.Spec.Owner, pin)
	}
	if good := e.Report.LastGood; good != 0 && good != e.Report.Revision {
		return good, nil
	}
	records, _, err := ed.reader.Inspector.recordsOf(ctx, e)
	if err != nil {
		return 0, fmt.Errorf("name the revision to go to, since Helm's records cannot be read: %w", err)
	}
	for _, entry := range slices.Backward(records.Entries()) {
		if entry.Revision == records.Head().Revision {
			continue
		}
		if record, err := records.Get(ctx, entry.Revision); err == nil && known.wasGood(entry.Revision, record) {
			return entry.Revision, nil
		}
	}
	return 0, fmt.Errorf("%s has no earlier revision that was good", e.Spec.Owner)
}
