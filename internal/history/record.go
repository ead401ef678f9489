// Package history reads and writes Helm's release records, in the form that the
// helm CLI uses. Nothing that decides a rollout is kept in them, because the CLI
// copies or erases whatever it finds there.
package history

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	helm "helm.sh/helm/v4/pkg/release/v1"

	"windvane.dev/windvane/internal/release"
	"windvane.dev/windvane/internal/values"
)

// maxExpanded bounds a record's JSON, which a tenant may have written.
const maxExpanded = 128 << 20

// Record is Helm's release record. The chart stays encoded: it is most of the
// record, and is only ever passed on.
type Record struct {
	Name      string          `json:"name"`
	Namespace string          `json:"namespace"`
	Revision  int             `json:"version"`
	Info      helm.Info       `json:"info"`
	Chart     json.RawMessage `json:"chart,omitempty"`
	Values    map[string]any  `json:"config,omitempty"`
	Manifest  string          `json:"manifest,omitempty"`
	Hooks     []*helm.Hook    `json:"hooks,omitempty"`
	// ApplyMethod is always written as client-side. After a server-side one,
	// plain `helm upgrade` and `helm rollback` would fail on field conflicts.
	ApplyMethod helm.ApplyMethod `json:"apply_method,omitempty"`

	// Stamp is the resourceVersion that the record was read or written at.
	Stamp string `json:"-"`
	// FromSecrets says which of the values came from Secrets. It is nil if that is
	// not known, as for a record that another tool has written or rewritten.
	FromSecrets values.Places `json:"-"`
}

// Digest covers what we would apply or run from the record. It leaves out all
// that the helm CLI changes when it rewrites one, such as the order of the
// hooks and their last run. It is a stored format.
func (r *Record) Digest() string {
	hooks := make([]string, len(r.Hooks))
	for i, h := range r.Hooks {
		hooks[i] = release.Digest([]any{h.Manifest, h.Name, h.Kind, fmt.Sprint(h.Events), h.Weight, fmt.Sprint(DeletePolicies(h))})
	}
	slices.Sort(hooks)
	given := r.Values
	if len(given) == 0 {
		given = nil
	}
	return release.Digest([]any{r.Name, r.Namespace, r.Manifest, hooks, given})
}

// DeletePolicies returns a hook's policies, with Helm's default.
func DeletePolicies(hook *helm.Hook) []helm.HookDeletePolicy {
	if len(hook.DeletePolicies) == 0 {
		return []helm.HookDeletePolicy{helm.HookBeforeHookCreation}
	}
	return hook.DeletePolicies
}

// ChartInfo returns the chart's name and versions.
func (r *Record) ChartInfo() release.Chart {
	var chart struct {
		Metadata struct{ Name, Version, AppVersion string }
	}
	_ = json.Unmarshal(r.Chart, &chart) // a chart that cannot be read has no name
	return release.Chart{Name: chart.Metadata.Name, Version: chart.Metadata.Version, AppVersion: chart.Metadata.AppVersion}
}

// A gzip writer is most of a megabyte.
var compressors = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, 4) // the level is valid
	return w
}}

func encode(r *Record) ([]byte, error) {
	var out bytes.Buffer
	text := base64.NewEncoder(base64.StdEncoding, &out)
	zip := compressors.Get().(*gzip.Writer)
	defer compressors.Put(zip)
	zip.Reset(text)
	defer zip.Reset(nil)
	if err := errors.Join(json.NewEncoder(zip).Encode(r), zip.Close(), text.Close()); err != nil {
		return nil, fmt.Errorf("encode revision %d: %w", r.Revision, err)
	}
	return out.Bytes(), nil
}

// ErrDamaged means that a record cannot be read. The cause is left out, because it may quote the record.
var ErrDamaged = errors.New("the record is damaged")

func decode(encoded []byte) (*Record, error) {
	data, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil {
		return nil, ErrDamaged
	}
	if zip, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		if data, err = io.ReadAll(io.LimitReader(zip, maxExpanded)); err != nil {
			return nil, ErrDamaged
		}
	}
	r := &Record{}
	if err := json.Unmarshal(data, r); err != nil || slices.Contains(r.Hooks, nil) {
		return nil, ErrDamaged
	}
	return r, nil
}
