package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Names that belong to ChartAPIs and their instances.
const (
	// AnnotationChartVersion holds an instance at a version of its chart, if its ChartAPI allows pinning.
	AnnotationChartVersion = "windvane.dev/chart-version"
	// AnnotationUnset lists, between commas, the values whose defaults an instance removes.
	AnnotationUnset = "windvane.dev/unset"
	// LabelChartAPI is on the CRD, the roles and the policies of a ChartAPI. Its value is that one's name.
	LabelChartAPI = "windvane.dev/chartapi"
	// FinalizerInstances holds a ChartAPI for as long as it has instances.
	FinalizerInstances = "windvane.dev/instances"
	// CategoryInstances is the category of every kind that a ChartAPI serves.
	CategoryInstances = "windvane-instances"
	// ConditionServed is true while instances can be created, and are looked after.
	ConditionServed = "Served"
	// ConditionOutputsReady is present, and false, while one of an instance's outputs cannot be worked out.
	ConditionOutputsReady = "OutputsReady"
	// EventEditionAccepted records a chart, or values, that instances are now moved to.
	EventEditionAccepted = "EditionAccepted"
)

// ChartAPIStatus says what is served, and whose turn it is to be upgraded. If it is
// lost, instances keep what they run until a wave reaches them.
type ChartAPIStatus struct {
	// ObservedGeneration is the generation that the report is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// AcceptedGeneration is the last one that the CRD and the newest edition were made from.
	// +optional
	AcceptedGeneration int64 `json:"acceptedGeneration,omitempty"`
	// Chart describes the newest edition.
	// +optional
	Chart *ChartStatus `json:"chart,omitempty"`
	// Instances counts them.
	// +kubebuilder:default=0
	// +optional
	Instances int `json:"instances"`
	// Updated counts those that have the newest edition.
	// +kubebuilder:default=0
	// +optional
	Updated int `json:"updated"`
	// Editions are the newest one, and then the older ones that instances still have.
	// +optional
	Editions []Edition `json:"editions,omitempty"`
	// Wave lists the instances that are being moved to the newest edition.
	// +optional
	Wave []Turn `json:"wave,omitempty"`
	// LastHandledSync is the value of the annotation windvane.dev/sync that was last acted on.
	// +optional
	LastHandledSync string `json:"lastHandledSync,omitempty"`
	// Conditions are Ready, Reconciling, Stalled, Served, SourceReady and Suspended.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Edition is all that a ChartAPI puts into an instance's revision: one chart, with values and patches.
type Edition struct {
	// ID is a digest of the chart's content, the values and the patches.
	ID string `json:"id"`
	// Chart describes its chart.
	Chart ChartStatus `json:"chart"`
	// Source is the ChartAPI's when it was fetched.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Source Source `json:"source"`
	// Tag is the version or the tag that the source chose, if it had a choice.
	// +optional
	Tag string `json:"tag,omitempty"`
	// Content is the digest of the chart's files.
	Content string `json:"content"`
	// Values are the ChartAPI's in JSON, as text so that their nulls are kept.
	// +optional
	Values string `json:"values,omitempty"`
	// OverrideValues are the ChartAPI's, in the same form as values.
	// +optional
	OverrideValues string `json:"overrideValues,omitempty"`
	// Patches are those of the ChartAPI's template.
	// +optional
	Patches []Patch `json:"patches,omitempty"`
}

// Edition returns the part of an edition that the spec itself decides.
func (s *ChartAPISpec) Edition() Edition {
	e := Edition{Source: s.Source}
	if s.Values != nil {
		e.Values = string(s.Values.Raw)
	}
	if s.OverrideValues != nil {
		e.OverrideValues = string(s.OverrideValues.Raw)
	}
	if s.Template != nil {
		e.Patches = s.Template.Patches
	}
	return e
}

// Turn is an instance in a wave.
type Turn struct {
	// Namespace is the instance's.
	Namespace string `json:"namespace"`
	// Name is the instance's.
	Name string `json:"name"`
	// Unwell says that it was failing before, so that its failure halts nothing.
	// +optional
	Unwell bool `json:"unwell,omitempty"`
}

// GroupVersionKind returns the kind that is named.
func (n APINames) GroupVersionKind() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: n.Group, Version: n.Version, Kind: n.Kind}
}

// Instance is a resource of any kind that a ChartAPI serves.
//
// +kubebuilder:object:root=true
type Instance struct {
	// With TypeMeta and ObjectMeta in its place, a CRD would be generated from this type.
	metav1.PartialObjectMetadata `json:",inline"`

	Spec   *runtime.RawExtension `json:"spec,omitempty"`
	Status InstanceStatus        `json:"status,omitzero"`
}

// InstanceStatus is a Release's, and more.
type InstanceStatus struct {
	ReleaseStatus `json:",inline"`

	// ReleaseName is what the helm CLI calls it.
	ReleaseName string `json:"releaseName,omitempty"`
	// Edition is the ID of the ChartAPI's edition that the report is about, or "none" if the instance was rolled back from an earlier one.
	Edition string                `json:"edition,omitempty"`
	Outputs *runtime.RawExtension `json:"outputs,omitempty"`
}

// These stand for an edition in an instance's status.
const (
	// NoEdition is that of an instance which was rolled back from an earlier one.
	NoEdition = "none"
	// UnknownEdition is that of an instance whose status was lost, and which does not run the newest.
	UnknownEdition = "unknown"
)
