// Package render turns a source's files and a user's values into Kubernetes
// objects, as the helm CLI would.
//
// Helm's template engine cannot be cancelled or limited in memory, and Kustomize can fetch URLs and run git. So the
// work is done in child processes of the running program, which a Pool starts, limits and stops. A program that uses a
// Pool must call [ServeIfChild] at the start of main.
package render

import (
	"context"
	"encoding/json"
	"time"

	helmrelease "helm.sh/helm/v4/pkg/release/v1"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/inputs/secrecy"
	"windvane.dev/windvane/internal/inputs/variables"
)

// Capabilities is what templates may know of the cluster.
type Capabilities struct {
	// Version, Major and Minor are the API server's, as it reports them.
	Version, Major, Minor string
	// APIVersions has entries of both forms, "apps/v1" and "apps/v1/Deployment".
	APIVersions []string
}

// Lookup is a call of the template function lookup. An empty Name asks for a list.
type Lookup struct {
	APIVersion, Kind, Namespace, Name string
}

// Input is all that a render depends on. Render changes none of it.
type Input struct {
	Artifact        *core.Artifact `cbor:"-"`
	Name, Namespace string
	Revision        int
	Upgrade         bool
	// Values are the user's, merged, without the chart's defaults.
	Values map[string]any
	// Defaults, unless they are nil, replace the chart's.
	Defaults map[string]any
	Patches  []core.Patch
	// Annotations is nil for Helm's own.
	Annotations *core.AnnotationRules
	// Decrypted has the plaintext of the artifact's Encrypted files. It is used for this render alone.
	Decrypted []Decrypted
	// Variables, unless it is nil, are filled into the objects of a plain or Kustomize source, as FillMode says.
	Variables variables.Set
	FillMode  core.FillMode
	// Literals are left as they are when the Variables are filled in.
	Literals variables.Literals
	// NoHooks keeps the objects that have Helm's hook annotations in the manifest.
	NoHooks  bool
	Cluster  Capabilities
	SkipCRDs bool
	// SkipSchema skips the validation of the values against values.schema.json.
	SkipSchema bool
	// Build, if set, replaces the build metadata of the chart's version.
	Build *string
	// ClockShift is added to the templates' now. Two renders with different
	// shifts reveal the fields that depend on the time.
	ClockShift time.Duration
	// Kept are the strings that random functions return in place of new ones. See [Generated.Keep].
	Kept Generated
	// Secrets, unless it is nil, makes the render trace its secrets: errors then quote nothing that depends on one, and
	// the output has a Trace. If a secret was used, that takes a second render. SkipTrace skips the second render when
	// the first succeeds.
	Secrets   *secrecy.Secrets
	SkipTrace bool
	// Functions run in this process, for the patches that name one.
	Functions Functions `cbor:"-"`
	// Lookup runs in the caller's goroutine and must return when its context
	// ends. It returns no object and no error for what does not exist. If it is
	// nil, nothing exists.
	Lookup func(context.Context, Lookup) (map[string]any, error) `cbor:"-"`
}

// Output is a rendered release.
type Output struct {
	// Manifest is byte for byte what Helm stores.
	Manifest string
	Hooks    []*helmrelease.Hook
	// CRDs are the files in the crds folders of the enabled charts, in Helm's order. Outputs share their data.
	CRDs  []core.File
	Notes string
	// Chart is the chart field of Helm's release record. Outputs share it, so it must not be changed.
	Chart json.RawMessage
	// ChartID is the same for outputs of one source that have the same Chart.
	ChartID                   string
	Name, Version, AppVersion string
	// APIs are the sorted "group/version" and "group/version/Kind" strings in the enabled templates and their values,
	// if those test which APIs the cluster serves. When one of them appears or disappears, the output may change.
	APIs []string
	// Warnings name the hooks that will never run.
	Warnings []string
	// Generated must be treated as secret, like the chart's Secrets.
	Generated Generated
	// Trace records what depends on secrets. It is only valid if Input.Secrets was set.
	Trace secrecy.Trace
}
