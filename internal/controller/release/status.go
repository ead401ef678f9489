package release

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/release"
)

// quietProgress is how long news of mere progress is held back. Most of it is out of date by then.
const quietProgress = 2 * time.Second

// publish is the one place where status is written, and only when it differs.
func (p *pass) publish(ctx context.Context, report release.Report) error {
	p.report.Store(&report)
	updated := p.resource.DeepCopyObject().(release.Object)
	p.dialect.WriteStatus(updated, report)
	if equality.Semantic.DeepEqual(p.resource, updated) {
		p.withheld = time.Time{}
		return nil
	}
	// Readers already take a status that is behind its generation for one in progress.
	before := p.dialect.ReadStatus(p.resource)
	if report.State == release.StateProgressing && (before.Generation != report.Generation || before.State == release.StateProgressing) {
		if p.withheld.IsZero() {
			p.withheld = time.Now()
		}
		if until := p.withheld.Add(quietProgress); time.Now().Before(until) {
			p.alarm.Set(until)
			return nil
		}
	}
	if err := p.Writer.Status().Patch(ctx, updated, p.patchFrom(), client.FieldOwner(v1.FieldManager)); err != nil {
		return client.IgnoreNotFound(err)
	}
	p.resource, p.written, p.withheld = updated, updated, time.Time{}
	unwell := report.State == release.StateFailing || report.State == release.StateStalled
	if unwell && report.Reason != release.ReasonSuspended && (report.Reason != before.Reason || report.Message != before.Message) {
		p.Notify(release.Event{Warning: true, Reason: v1.EventSyncFailed, Message: report.Message})
	}
	return nil
}

// publishPanic keeps a fault of our own from leaving a status that is silent, or that still says Ready.
func (p *pass) publishPanic(ctx context.Context) error {
	report := p.dialect.ReadStatus(p.resource)
	report.Generation, report.State, report.Reason = p.intent.Generation, release.StateFailing, release.ReasonInternalError
	report.Message = "Windvane met a fault of its own, and keeps trying; please report it with the stack trace in the operator's log"
	return p.publish(ctx, report)
}

// patchFrom makes a patch that lands only on the resource as this pass saw it.
func (p *pass) patchFrom() client.Patch {
	return client.MergeFromWithOptions(p.resource, client.MergeFromWithOptimisticLock{})
}

// setFinalizer comes before anything is installed, so that a resource which is
// deleted while the operator is down still has its release uninstalled.
func (p *pass) setFinalizer(ctx context.Context, present bool) error {
	if controllerutil.ContainsFinalizer(p.resource, p.intent.Finalizer) == present {
		return nil
	}
	updated := p.resource.DeepCopyObject().(release.Object)
	if present {
		controllerutil.AddFinalizer(updated, p.intent.Finalizer)
	} else {
		controllerutil.RemoveFinalizer(updated, p.intent.Finalizer)
	}
	if err := p.Writer.Patch(ctx, updated, p.patchFrom(), client.FieldOwner(v1.FieldManager)); err != nil {
		if present {
			return fmt.Errorf("add the finalizer: %w", err)
		}
		return client.IgnoreNotFound(err)
	}
	p.resource, p.written = updated, updated
	return nil
}
