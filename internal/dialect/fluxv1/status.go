package fluxv1

import (
	"cmp"
	"slices"

	"helm.sh/helm/v4/pkg/release/common"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "windvane.dev/windvane/internal/foreign/fluxv1"
	"windvane.dev/windvane/internal/release"
)

// WriteStatus changes only what the report has news of. The rest is evidence for [Dialect.Intent],
// and what the Helm Operator would need if it came back.
func (Dialect) WriteStatus(resource release.Object, report release.Report) {
	hr := resource.(*api.HelmRelease)
	status, c := &hr.Status, conditions{hr}
	defer c.stamp(status.DeepCopy())
	if source := report.Source; source != nil && source.True {
		c.note(api.ChartFetched, nil)
	} else if source != nil {
		c.note(api.ChartFetchFailed, &release.Problem{Reason: source.Reason, Message: source.Message})
	}
	if status.ObservedGeneration != report.Generation {
		c.remove(api.ConditionRolledBack)
		status.RollbackCount = 0
	}
	writeRevisions(status, report.Facts)
	if phase, ended := c.tell(report); phase != "" {
		if status.Phase = phase; ended {
			status.ObservedGeneration = report.Generation
		}
	}
}

// tell writes the conditions. It returns the phase, or none while nothing has begun, and whether the sync has ended in it.
func (c conditions) tell(report release.Report) (phase api.Phase, ended bool) {
	facts, cause := report.Facts, &release.Problem{Reason: report.Reason, Message: report.Message}
	found := &facts.Findings
	blocked := slices.ContainsFunc([]*release.Problem{found.Failure, found.Invalid, found.Blocker, found.NoInputs},
		func(p *release.Problem) bool { return p != nil && p.Reason == report.Reason })
	switch {
	case report.State == release.StateReady && report.Health.IsFault():
		return c.succeed(facts, found.Unwell), true // without wait too, a crash must not look well
	case report.State == release.StateReady:
		return c.succeed(facts, nil), true
	case report.Reason == release.ReasonSuspended || report.Reason == release.ReasonHandedOver:
		phase = cmp.Or(c.hr.Status.Phase, api.ChartFetched)
		c.set(phase, meaning{api.ConditionReleased, metav1.ConditionUnknown, "Nothing is done for"}, cause)
		return phase, true
	case blocked || facts.Ledger == nil || !facts.Intent.Deleted.IsZero():
	case found.Unwell != nil && facts.Ledger.Rollout.Undoes == nil:
		return c.succeed(facts, cause), true
	default:
		if phase = c.attempt(facts, cause); phase != "" {
			return phase, meanings[phase].status != metav1.ConditionUnknown
		}
	}
	switch report.Reason {
	case release.ReasonProgressing, release.ReasonUninstalling:
		return "", false
	case release.ReasonSourceFailed, release.ReasonVerificationFailed:
		phase = api.ChartFetchFailed
	case release.ReasonRenderFailed, release.ReasonRefused, release.ReasonApplyFailed:
		phase = api.DeployFailed
	default:
		phase = api.Failed
	}
	c.fail(phase, cause)
	return phase, true
}

// succeed tells of a good revision. Trouble that came later, which may be nil, does not take that back.
func (c conditions) succeed(facts *release.Facts, trouble *release.Problem) api.Phase {
	c.note(api.Deployed, nil)
	newest := facts.Ledger.Newest()
	switch at := slices.IndexFunc(newest.Tests, func(t release.TestRun) bool { return t.Failure != "" }); {
	case at >= 0:
		c.note(api.TestFailed, &release.Problem{Reason: release.ReasonTestFailed, Message: newest.Tests[at].Name + " failed, which test.ignoreFailures allows"})
	case slices.Contains(facts.Ledger.Rollout.Done, release.PhaseTest):
		c.note(api.Tested, nil)
	case newest.Action != release.Takeover:
		c.remove(api.ConditionTested)
	}
	c.note(api.Succeeded, trouble)
	c.remove(api.ConditionRolledBack)
	c.hr.Status.RollbackCount = 0
	return api.Succeeded
}

// attempt tells of a revision that is under way, has failed, or was taken back. It returns no phase for any other.
func (c conditions) attempt(facts *release.Facts, cause *release.Problem) api.Phase {
	ledger, rollout := facts.Ledger, facts.Ledger.Rollout
	failed := func(where release.Phase, cause *release.Problem) api.Phase {
		if where != release.PhaseTest {
			c.fail(api.DeployFailed, cause)
			return api.DeployFailed
		}
		c.note(api.Deployed, nil)
		c.fail(api.TestFailed, cause)
		return api.TestFailed
	}
	switch {
	case rollout == nil && ledger.Abandoned == nil:
		return ""
	case rollout == nil && ledger.Abandoned.Reason == release.ReasonRolledBack:
		c.note(api.RolledBack, cause)
		return api.RolledBack
	case rollout == nil || (rollout.Vacates && rollout.Undoes != nil):
		return failed(ledger.Failures.Phase, cause)
	case rollout.Action == release.Rollback:
		if rollout.Undoes != nil {
			failed(ledger.Failures.Phase, rollout.Undoes)
		}
		return c.rollback(ledger, cause)
	case rollout.Finished() || (rollout.Action != release.Install && rollout.Action != release.Upgrade):
		return ""
	case rollout.Failure != nil || (!cause.IsWait() && cause.Reason != release.ReasonUnhealthy):
		return failed(rollout.Phase(facts.Intent.Policy), cause)
	case rollout.Phase(facts.Intent.Policy) == release.PhaseTest:
		c.note(api.Deployed, nil)
		c.note(api.Testing, cause)
		return api.Testing
	case rollout.Action == release.Install:
		c.note(api.Installing, cause)
		return api.Installing
	}
	c.note(api.Upgrading, cause)
	return api.Upgrading
}

func (c conditions) rollback(ledger *release.Ledger, cause *release.Problem) api.Phase {
	phase := api.RollingBack
	if ledger.Rollout.Finished() {
		phase, c.hr.Status.RollbackCount = api.RolledBack, int64(ledger.Failures.Upgrade)
	} else if ledger.Rollout.Failure != nil {
		phase = api.RollbackFailed
	}
	c.note(phase, cause)
	return phase
}

// writeRevisions tells of a release only once it is known to be this resource's.
func writeRevisions(status *api.Status, facts *release.Facts) {
	ledger := facts.Ledger
	if ledger == nil || (ledger.Rollout == nil && ledger.Abandoned == nil) {
		return
	}
	if facts.Statuses != nil {
		newest := 0
		for number := range facts.Statuses {
			newest = max(newest, number)
		}
		status.ReleaseName, status.ReleaseStatus = ledger.Release.Name, cmp.Or(facts.Statuses[newest], common.StatusUninstalled.String())
	}
	for _, revision := range ledger.Revisions {
		name := cmp.Or(revision.Chart.Commit, revision.Chart.Version)
		if revision.Action != release.Rollback {
			status.LastAttemptedRevision = name
		}
		if revision.Good {
			status.Revision = name
		}
	}
}
