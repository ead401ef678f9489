package release

import "time"

// Policy says how revisions are rolled out and removed.
type Policy struct {
	CreateNamespace bool
	// Timeout bounds each step of a rollout, and each hook.
	Timeout time.Duration
	// Wait makes a revision good only once its objects are healthy.
	Wait                bool
	RollbackOnFailure   bool
	PostHooksAfterReady bool
	Test                bool
	// HookTries is how often a failing hook runs before the release stalls.
	HookTries           int
	CRDs                CRDPolicy
	RefuseUnknownFields bool
	RecreateImmutable   bool
	Adopt               AdoptPolicy
	AllowEmpty          bool
	Deletion            DeletionPolicy
	// DeletionTimeout is how long an uninstall may hold its owner.
	DeletionTimeout time.Duration
	// MaxHistory is the number of records to keep; zero keeps all.
	MaxHistory int
}

// CRDPolicy says what happens to the files in a chart's crds folders.
type CRDPolicy string

// The CRD policies.
const (
	CRDsUpgrade CRDPolicy = "Upgrade"
	CRDsCreate  CRDPolicy = "Create"
	CRDsSkip    CRDPolicy = "Skip"
)

// DeletionPolicy says what pruning and uninstalling may remove.
type DeletionPolicy string

// The deletion policies. Orphan prunes as KeepData does, and uninstalls nothing.
const (
	KeepData  DeletionPolicy = "KeepData"
	DeleteAll DeletionPolicy = "DeleteAll"
	Orphan    DeletionPolicy = "Orphan"
)

// AdoptPolicy says which existing objects a new revision may take.
type AdoptPolicy string

// The adoption policies.
const (
	AdoptNever   AdoptPolicy = "Never"
	AdoptUnowned AdoptPolicy = "Unowned"
	AdoptAlways  AdoptPolicy = "Always"
)

// HealthRule judges the objects of one kind by CEL expressions over self.
type HealthRule struct {
	Group  string
	Kind   string
	Ready  string
	Failed string
}

// Drift says what happens when someone changes a release's objects.
type Drift struct {
	Mode            DriftMode
	RemoveAdditions bool
	Ignore          []IgnoreRule
}

// DriftMode says whether drift is undone, reported or neither.
type DriftMode string

// The drift modes.
const (
	DriftHeal   DriftMode = "Heal"
	DriftReport DriftMode = "Report"
	DriftIgnore DriftMode = "Ignore"
)

// IgnoreRule lists JSON Pointers that others may change. A nil Target means all objects.
type IgnoreRule struct {
	Target *Selector
	Paths  []string
}
