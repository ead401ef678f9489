package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The rules on times are there to parse them. The format date-time admits times
// that Go cannot decode, and one such Release would stop the list of all.

// ReleaseStatus is a report. Windvane keeps no state in it, so losing it changes nothing.
type ReleaseStatus struct {
	// ObservedGeneration is the generation that the report is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Revision is Helm's number for the newest revision.
	// +optional
	Revision int `json:"revision,omitempty"`
	// LastGoodRevision is the newest revision that was rolled out whole.
	// +optional
	LastGoodRevision int `json:"lastGoodRevision,omitempty"`
	// Chart describes the newest revision.
	// +optional
	Chart *ChartStatus `json:"chart,omitempty"`
	// Plan is the revision that waits for an Approval.
	// +optional
	Plan *PlanStatus `json:"plan,omitempty"`
	// NextAttemptAt is when what failed is tried again.
	// +kubebuilder:validation:XValidation:rule="self.getFullYear() > 0",message="must be an RFC 3339 time, such as 2030-01-02T15:04:05Z"
	// +optional
	NextAttemptAt *metav1.Time `json:"nextAttemptAt,omitempty"`
	// LastHandledSync is the value of the annotation windvane.dev/sync that was last acted on.
	// +optional
	LastHandledSync string `json:"lastHandledSync,omitempty"`
	// Kept lists objects that left the chart but were not deleted.
	// +optional
	Kept []string `json:"kept,omitempty"`
	// Conditions are Ready, Reconciling, Stalled, Healthy, SourceReady, Drifted, Suspended and Pinned.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:XValidation:rule="self.all(c, c.lastTransitionTime.getFullYear() > 0)",message="lastTransitionTime must be an RFC 3339 time, such as 2030-01-02T15:04:05Z"
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ChartStatus says what a revision was made from.
type ChartStatus struct {
	// Name is the chart's.
	// +optional
	Name string `json:"name,omitempty"`
	// Version is the chart's.
	// +optional
	Version string `json:"version,omitempty"`
	// AppVersion is the one in its Chart.yaml.
	// +optional
	AppVersion string `json:"appVersion,omitempty"`
	// Digest is the value for spec.source.digest that pins this content.
	// +optional
	Digest string `json:"digest,omitempty"`
	// Commit is set for a git source.
	// +optional
	Commit string `json:"commit,omitempty"`
}

// PlanStatus describes a revision that has not been made.
type PlanStatus struct {
	// ID is what an Approval must name. It changes with the inputs, and with the revision that is in place.
	// +optional
	ID string `json:"id,omitempty"`
	// Summary counts what would happen.
	// +optional
	Summary string `json:"summary,omitempty"`
}
