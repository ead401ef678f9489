package apply

import (
	"context"
	"errors"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"windvane.dev/windvane/internal/fields"
	"windvane.dev/windvane/internal/manifest"
)

// InTheWayError is a dry run's answer when the object is valid, but the live one
// holds something that contradicts it. A real write clears that away.
type InTheWayError struct {
	// Fields are the pointers at which the two clash. There are none if only bookkeeping is in the way.
	Fields []string
}

func (InTheWayError) Error() string { return "has fields that contradict the manifest" }

var (
	// lastField matches a pointer's last field, and the index before it.
	lastField          = regexp.MustCompile(`(/\d+)?/[^/]*$`)
	goneVersionPattern = regexp.MustCompile(`request to convert CR (?:to|from) an invalid group/version: (\S+)`)
)

// unblock answers an update that the server finds invalid. Either it changes an
// immutable field, or the merge with the live object is invalid: a rival has
// set the other half of a one-of, or a default of the old settings is still there.
func (w *Writer) unblock(ctx context.Context, req Request, object, live *unstructured.Unstructured, refusal error) (*Result, error) {
	if immutable := immutableFields(refusal, object, live); len(immutable) > 0 {
		return w.recreate(ctx, req, object, live, immutable)
	}
	// What is wrong with the object itself must not cost anyone their fields.
	object.SetResourceVersion("")
	if _, err := w.Client.TryCreate(ctx, object); apierrors.IsInvalid(err) && !strings.Contains(err.Error(), "already allocated") {
		return nil, err
	}

	var clashes, scopes []string
	var patch map[string]any
	for _, cause := range causes(refusal) {
		pointer := fields.Find(live.Object, cause.Field)
		scope := lastField.ReplaceAllString(pointer, "")
		if strings.Count(scope, "/") >= 2 {
			clashes, scopes = append(clashes, pointer), append(scopes, scope)
		}
		if strategy := strings.TrimPrefix(scope, "/spec/"); strings.HasSuffix(pointer, "trategy/rollingUpdate") {
			if kind := manifest.Text(object.Object, "spec", strategy, "type"); kind != "" && kind != "RollingUpdate" {
				patch = map[string]any{"spec": map[string]any{strategy: map[string]any{"type": kind, "rollingUpdate": nil}}}
			}
		}
	}
	switch {
	case patch == nil && len(fields.Owners(live).Others(scopes...)) == 0:
		return nil, refusal
	case req.DryRun:
		return nil, InTheWayError{clashes}
	case patch != nil:
		var err error
		if live, err = w.patch(ctx, live, patch); err != nil {
			return nil, err
		}
	}
	owners := fields.Owners(live)
	owners.Take(func(o fields.Owner) *fieldpath.Set {
		return owners.Filter(o.Fields, func(pointer string) bool { return fields.Within(pointer, scopes...) })
	})
	live, err := w.Reassign(ctx, live, owners)
	if err != nil {
		return nil, err
	}
	return w.send(ctx, req, object, live.GetResourceVersion())
}

// forgetVersion answers an apply that fails because managedFields name a version
// which the CRD has dropped. It moves those entries to the version that is
// read, and returns the resourceVersion to apply at.
func (w *Writer) forgetVersion(ctx context.Context, req Request, gone, version string, refusal error) (string, error) {
	live, err := w.Client.Get(ctx, req.Object.Ref())
	if err != nil {
		return "", err
	}
	if live == nil || live.GetResourceVersion() != version {
		return "", apierrors.NewConflict(schema.GroupResource{}, req.Object.GetName(), errors.New("it has changed"))
	}
	entries, found := live.GetManagedFields(), false
	for i, entry := range entries {
		if entry.APIVersion == gone && gone != live.GetAPIVersion() {
			entries[i].APIVersion, found = live.GetAPIVersion(), true
		}
	}
	switch {
	case !found:
		return "", refusal
	case req.DryRun:
		return "", InTheWayError{}
	}
	if live, err = w.patch(ctx, live, map[string]any{"metadata": map[string]any{"managedFields": entries}}); err != nil {
		return "", err
	}
	return live.GetResourceVersion(), nil
}
