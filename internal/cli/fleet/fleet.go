// Package fleet reads releases for a person, with that person's own rights. It never writes.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"windvane.dev/windvane/internal/dialect"
	"windvane.dev/windvane/internal/release"
)

// dialects are the kinds that are read. A bare name means the first.
var dialects = dialect.Known()

var errNotInstalled = errors.New("this cluster has no Release CRD, so it has no releases: run `windvane install --crds-only`")

// Entry is a resource that declares a release, in the engine's terms.
type Entry struct {
	Resource *unstructured.Unstructured
	Intent   release.Intent
	Report   release.Report
}

// Stale says whether the report is about an older spec, or about none.
func (e Entry) Stale() bool { return e.Report.Generation != e.Intent.Generation }

// Reported says whether an operator has ever reported on the release.
func (e Entry) Reported() bool { return e.Report.Generation > 0 }

// Ready says whether the present spec is deployed and healthy.
func (e Entry) Ready() bool { return !e.Stale() && e.Report.State == release.StateReady }

// Marks lists what a person should know beside readiness.
func (e Entry) Marks(now time.Time) []string {
	var marks []string
	add := func(applies bool, mark string) {
		if applies {
			marks = append(marks, mark)
		}
	}
	add(e.Stale() && e.Reported(), "stale")
	add(e.Report.State == release.StateStalled, "stalled")
	add(e.Intent.Steering.Suspended(now), "suspended")
	add(e.Intent.Steering.Pin != 0, "pinned")
	add(e.Report.Drift != nil && e.Report.Drift.True, "drifted")
	add(!e.Intent.Deleted.IsZero(), "deleting")
	return marks
}

// Reader reads one cluster.
type Reader struct {
	config *rest.Config
	client dynamic.Interface
}

// NewReader does no I/O.
func NewReader(config *rest.Config) (*Reader, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Timeout = -1, 30*time.Second
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", config.Host, err)
	}
	return &Reader{config, client}, nil
}

func (r *Reader) resource(dialect release.Dialect, namespace string) dynamic.ResourceInterface {
	plural, _ := meta.UnsafeGuessKindToResource(dialect.Kind())
	return r.client.Resource(plural).Namespace(namespace)
}

// List returns the releases of every served kind, by namespace and name. The empty namespace means all.
func (r *Reader) List(ctx context.Context, namespace, selector string) ([]Entry, error) {
	var entries []Entry
	served := false
	for _, dialect := range dialects {
		pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return r.resource(dialect, namespace).List(ctx, options)
		})
		err := pages.EachListItemWithAlloc(ctx, metav1.ListOptions{LabelSelector: selector}, func(object runtime.Object) error {
			entry, err := translate(dialect, object.(*unstructured.Unstructured))
			entries = append(entries, entry)
			return err
		})
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("list releases: %w", err)
		}
		served = served || err == nil
	}
	if !served {
		return nil, errNotInstalled
	}
	slices.SortStableFunc(entries, func(a, b Entry) int {
		x, y := a.Intent.Owner, b.Intent.Owner
		return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name))
	})
	return entries, nil
}

// Get returns the release called NAME or KIND/NAME.
func (r *Reader) Get(ctx context.Context, namespace, name string) (Entry, error) {
	dialect := dialects[0]
	if kind, rest, ok := strings.Cut(name, "/"); ok {
		at := slices.IndexFunc(dialects, func(d release.Dialect) bool { return strings.EqualFold(d.Kind().Kind, kind) })
		if at < 0 {
			return Entry{}, fmt.Errorf("%q is not a kind of release: write NAME or KIND/NAME, and give a namespace with -n", kind)
		}
		dialect, name = dialects[at], rest
	}
	object, err := r.resource(dialect, namespace).Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(err): // A kind that is not served answers with no Status.
		return Entry{}, errNotInstalled
	case apierrors.IsNotFound(err):
		return Entry{}, fmt.Errorf("there is no %s %q in namespace %s; `windvane get -A` lists all", dialect.Kind().Kind, name, namespace)
	case err != nil:
		return Entry{}, fmt.Errorf("read %s %s: %w", dialect.Kind().Kind, name, err)
	}
	return translate(dialect, object)
}

func translate(dialect release.Dialect, object *unstructured.Unstructured) (Entry, error) {
	object.SetManagedFields(nil)
	resource := dialect.New()
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, resource); err != nil {
		return Entry{}, fmt.Errorf("decode %s: %w", release.OwnerOf(dialect.Kind().GroupKind(), object), err)
	}
	// The operator reports what is wrong with a spec, and the Intent is still enough to show it.
	intent, _ := dialect.Intent(resource, release.NoOthers)
	report := dialect.ReadStatus(resource)
	report.Pin = intent.Steering.Pin
	return Entry{Resource: object, Intent: intent, Report: report}, nil
}
