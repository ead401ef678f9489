package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/panics"
	"windvane.dev/windvane/internal/kube/event"
	"windvane.dev/windvane/internal/store/ledger"
)

// progressDelay is how long a report of mere progress is held back. Most are out of date by then.
const progressDelay = 2 * time.Second

func (r *reconciliation) report(ctx context.Context) error {
	report, requeueAt := r.run.Report()
	r.requeue.Set(requeueAt)
	return r.writeStatus(ctx, report)
}

// reportPanic keeps a bug of ours from leaving a status that is silent, or that still says Ready.
func (r *reconciliation) reportPanic(ctx context.Context) error {
	return panics.Catch(r.log, "Writing the status", func() error {
		report := r.dialect.ReadStatus(r.resource)
		report.Generation, report.State = r.request.Spec.Metadata.Generation, core.StateFailing
		report.Reason, report.Message, report.Checks.Health = core.ReasonInternalError, panics.Message, nil
		return r.writeStatus(ctx, report)
	})
}

// writeStatus is the only place where status is written, and only when it differs.
func (r *reconciliation) writeStatus(ctx context.Context, report core.Result) error {
	t, old, before := r.tracked, r.resource, r.dialect.ReadStatus(r.resource)
	t.report.Store(r.run.Reconciled(report))
	if report.OnlyAddsHealthy(before) {
		report.Checks.Health = nil
	}
	var unread error
	report.Facts = r.run.Facts(ctx, &unread)
	updated := old.DeepCopyObject().(core.Object)
	r.dialect.WriteStatus(updated, report)
	if unread != nil {
		return unread
	}
	if t.observer != nil {
		defer func() { t.observer.Reconciled(r.resource, report) }()
	}
	if equality.Semantic.DeepEqual(old, updated) {
		t.delayedSince = time.Time{}
		return nil
	}
	if report.IsTransient(before) && !t.uninstalled {
		t.delayedSince = cmp.Or(t.delayedSince, time.Now())
		if until := t.delayedSince.Add(progressDelay); time.Now().Before(until) {
			r.requeue.Set(until)
			return nil
		}
	}
	// The status should show no progress that a restart would forget. The next reconcile reports any other error.
	if err := r.run.SaveDelayed(ctx); errors.Is(err, ledger.ErrStale) {
		return err
	}
	written, err := r.controller.config.Resources.PatchStatus(ctx, r.dialect, old, updated)
	if err != nil {
		return client.IgnoreNotFound(r.writeFailed("write the status", err))
	}
	r.resource, t.delayedSince = t.written.Record(written), time.Time{}
	if narrator, ok := r.dialect.(core.Narrator); ok {
		r.publish(narrator.Narrate(old, written)...)
	}
	r.notifyOfChanges(report, before)
	return nil
}

// notifyOfChanges sends an event for a held plan or a fault that the last report did not have.
func (r *reconciliation) notifyOfChanges(report, before core.Result) {
	if plan := report.Holds.Plan.ID; plan != "" && plan != before.Holds.Plan.ID {
		r.run.Notify(core.Event{Reason: v1.EventPlanHeld, Message: report.Message})
	}
	known := before.Standing().Faults
	for _, fault := range report.Standing().Faults {
		if !slices.Contains(known, fault) {
			r.run.Notify(core.Event{Warning: true, Reason: v1.EventSyncFailed, Message: fault})
		}
	}
}

// writeFailed logs a failed write to the resource, since its status may be unable to say so. It returns nil for nil.
func (r *reconciliation) writeFailed(what string, err error) error {
	if err == nil {
		return nil
	}
	err = fmt.Errorf("cannot %s: %w", what, err)
	switch {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err), errors.Is(err, context.Canceled):
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		r.run.Notify(core.Event{Warning: true, Reason: v1.EventSyncFailed, Message: err.Error()})
	default:
		r.log.Warn("A write to the resource failed", "error", r.run.Mask(err.Error()))
	}
	return err
}

// emit records one of the driver's events, in the dialect's words if it has its own.
func (r *reconciliation) emit(happened core.Event) {
	if narrator, ok := r.dialect.(core.Narrator); ok {
		r.publish(narrator.Retell(r.resource, happened)...)
	} else {
		r.publish(happened)
	}
	if happened.NamespaceDeleted {
		namespace := &metav1.ObjectMeta{Name: r.resource.GetNamespace(), Namespace: r.controller.Namespace}
		r.controller.config.Events.Publish(event.About(core.KindNamespace.WithVersion("v1"), namespace, happened))
	}
}

func (r *reconciliation) publish(events ...core.Event) {
	for _, happened := range events {
		notice := event.About(r.dialect.Kind(), r.resource, happened)
		notice.Commit = r.run.CommitOf(happened)
		r.controller.config.Events.Publish(notice)
	}
}
