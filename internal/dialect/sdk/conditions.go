package sdk

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/release"
)

// The SDK's conditions, and their reasons.
const (
	conditionInitialized    = "Initialized"
	conditionDeployed       = "Deployed"
	conditionFailed         = "ReleaseFailed"
	conditionIrreconcilable = "Irreconcilable"

	reasonInstalled      = "InstallSuccessful"
	reasonUpgraded       = "UpgradeSuccessful"
	reasonUninstalled    = "UninstallSuccessful"
	reasonInstallError   = "InstallError"
	reasonUpgradeError   = "UpgradeError"
	reasonUninstallError = "UninstallError"
	reasonReconcileError = "ReconcileError"
)

// conditions have no times yet. Deployed is left out if it is empty.
func conditions(deployed condition, report release.Report) []condition {
	report.Message = ownTerms.Replace(report.Message)
	all := []condition{{Type: conditionInitialized, Status: metav1.ConditionTrue}}
	if intent := report.Facts.Intent; !intent.Deleted.IsZero() && intent.Policy.AwaitGone && report.Reason == release.ReasonUninstalling {
		deployed = condition{Type: conditionDeployed, Status: metav1.ConditionFalse, Reason: reasonUninstalled, Message: "Waiting until all resources are deleted."}
	}
	if deployed.Type != "" {
		all = append(all, deployed)
	}
	if kind, reason := failure(report, deployed.Status == metav1.ConditionTrue); kind != "" {
		all = append(all, condition{Type: kind, Status: metav1.ConditionTrue, Reason: reason, Message: report.Message})
	}
	// Health holds up no revision, as under the SDK, but Ready tells of it.
	if unwell := report.Facts.Findings.Unwell; unwell != nil && report.State == release.StateReady {
		report.State, report.Reason, report.Message = release.StateFailing, unwell.Reason, unwell.Message
		if unwell.IsWait() {
			report.State = release.StateProgressing
		}
	}
	// The source is a folder of the operator's own, which is news only when it fails.
	if report.Source != nil && report.Source.True {
		report.Source = nil
	}
	for _, c := range report.Conditions() {
		all = append(all, condition{Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message})
	}
	return all
}

// failure says how the SDK would class what is wrong.
func failure(report release.Report, installed bool) (kind, reason string) {
	unfit := report.State == release.StateFailing || report.State == release.StateStalled
	switch {
	case !unfit, report.Reason == release.ReasonSuspended:
		return "", ""
	case !report.Facts.Intent.Deleted.IsZero():
		return conditionFailed, reasonUninstallError
	case !installed:
		return conditionFailed, reasonInstallError
	case slices.Contains(beforeUpgrade, report.Reason):
		return conditionIrreconcilable, reasonReconcileError
	}
	return conditionFailed, reasonUpgradeError
}

// beforeUpgrade are the troubles that keep it from being known whether an upgrade is due.
var beforeUpgrade = []release.Reason{
	release.ReasonInvalidSpec, release.ReasonSourceFailed, release.ReasonValuesFailed, release.ReasonRenderFailed,
	release.ReasonClusterUnavailable, release.ReasonInternalError,
}

// readConditions goes by Ready, and by the SDK's conditions where there is none.
func (s status) readConditions(report *release.Report) {
	var standard []metav1.Condition
	for _, c := range s.Conditions {
		standard = append(standard, metav1.Condition{Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message})
	}
	if report.ReadConditions(standard); s.condition(v1.ConditionReady).Type != "" {
		return
	}
	for _, kind := range []string{conditionDeployed, conditionIrreconcilable, conditionFailed} {
		c := s.condition(kind)
		switch {
		case c.Status != metav1.ConditionTrue:
		case kind == conditionDeployed:
			report.State, report.Reason = release.StateReady, release.Reason(c.Reason)
		default:
			report.State, report.Reason, report.Message = release.StateFailing, release.Reason(c.Reason), c.Message
		}
	}
}
