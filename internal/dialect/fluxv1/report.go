package fluxv1

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "windvane.dev/windvane/internal/foreign/fluxv1"
	"windvane.dev/windvane/internal/release"
)

// ReadStatus returns what the status says. It knows nothing of Helm's revisions.
func (Dialect) ReadStatus(resource release.Object) release.Report {
	hr := resource.(*api.HelmRelease)
	status := &hr.Status
	report := release.Report{Generation: status.ObservedGeneration, State: release.StateProgressing, Reason: release.ReasonProgressing}
	if report.Chart.Version = status.Revision; hr.Spec.Chart.InGit() {
		report.Chart = release.Chart{Commit: status.Revision}
	}
	if fetched := status.Condition(api.ConditionChartFetched); has(fetched, metav1.ConditionTrue) {
		report.Source = &release.Finding{True: true, Reason: release.ReasonFetched, Message: fetched.Message}
	} else if cause := causeOf(fetched); cause != nil {
		report.Source = &release.Finding{Reason: cause.Reason, Message: cause.Message}
	}

	lead := status.Condition(meanings[status.Phase].condition)
	if released := status.Condition(api.ConditionReleased); has(released, metav1.ConditionUnknown) && !has(lead, metav1.ConditionUnknown) {
		lead = released
	}
	if lead == nil {
		return report
	}
	cause := causeOf(lead)
	switch {
	case cause != nil:
	case status.Phase == api.Succeeded:
		cause = &release.Problem{Reason: release.ReasonReady, Message: lead.Message}
	case lead.Status == metav1.ConditionFalse || status.Phase == api.RolledBack:
		cause = &release.Problem{Reason: release.Reason(status.Phase), Message: lead.Message}
	default:
		cause = release.Waitf("%s", lead.Message)
	}
	if lead.Status == metav1.ConditionUnknown && lead.Type != api.ConditionReleased {
		report.Generation = hr.Generation // a sync notes its generation only when it ends
	}
	report.State, report.Reason, report.Message = stateOf(hr, cause), cause.Reason, cause.Message
	return report
}

func stateOf(hr *api.HelmRelease, cause *release.Problem) release.State {
	switch {
	case cause.Reason == release.ReasonReady:
		return release.StateReady
	case cause.IsWait():
		return release.StateProgressing
	case slices.Contains([]release.Reason{release.ReasonInvalidSpec, release.ReasonSuspended, release.ReasonHandedOver}, cause.Reason),
		hr.Status.Phase == api.RolledBack && (outOfRetries(hr) || strings.Contains(cause.Message, hadFailed)):
		return release.StateStalled
	}
	return release.StateFailing
}

func outOfRetries(hr *api.HelmRelease) bool {
	limit := retries(hr.Spec.Rollback)
	return limit == 0 || (limit != unlimited && hr.Status.RollbackCount > int64(limit))
}
