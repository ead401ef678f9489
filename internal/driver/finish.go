package driver

import (
	"context"
	"time"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/store/ledger"
)

// Job is a release that is run once, to its end.
type Job struct {
	Request Request
	// Ledgers, unless it is nil, replaces the driver's.
	Ledgers *ledger.Store
	// StandIns take the place of the cluster's Secrets and ConfigMaps.
	StandIns map[core.Key]map[string][]byte
	// Idle, which may be nil, is called after each reconcile that leaves the release waiting for the cluster or for
	// another release, and not for its own fetch or render.
	Idle func()
}

// Finish is [Standalone.Run] until the release is ready, is uninstalled, or has failed, as [core.FinalAt] decides.
// Progress gets each result, the last one too.
func (s *Standalone) Finish(ctx context.Context, job Job, progress func(core.Result, core.Conclusion)) error {
	var reason core.Reason
	var reasonSince time.Time
	return s.loop(ctx, job, func(r *Run, result core.Result) bool {
		now := time.Now()
		if result.Reason != reason {
			reason, reasonSince = result.Reason, now
		}
		progress(result, r.state.Conclusion)
		if job.Idle != nil && !r.isBusy(now) {
			job.Idle()
		}
		finalAt := core.FinalAt(job.Request.Spec, &r.state, result, reasonSince, now)
		r.requeue.Set(finalAt)
		return !finalAt.IsZero() && !finalAt.After(now)
	})
}

func (r *Run) isBusy(now time.Time) bool {
	if task := r.release.renderer.task; task != nil {
		select {
		case <-task.done:
		default:
			return true
		}
	}
	noInputs, requeue := r.state.Wanted.Problem, r.requeue.At
	return (noInputs != nil && noInputs.Reason == core.ReasonProgressing) || (!requeue.IsZero() && !requeue.After(now))
}
