package releases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/dialect"
	"windvane.dev/windvane/internal/dialect/instance"
	"windvane.dev/windvane/internal/kube/resources"
)

var (
	// releaseKind is the kind that a bare name means.
	releaseKind     = schema.GroupKind{Group: v1.GroupVersion.Group, Kind: "Release"}
	errNotInstalled = errors.New("this cluster has no Release CRD, so it has no releases: " +
		"run `windvane install --crds-only`")
)

// IsNotInstalled says whether an error is about a cluster that serves no kind of release.
func IsNotInstalled(err error) bool { return errors.Is(err, errNotInstalled) }

// Reader reads the releases of one cluster, for one command or page. It is not safe for concurrent use.
type Reader struct {
	// Inspector reads Helm's records and the live objects of a release.
	Inspector
	// Denied names the kinds that List was not allowed to read.
	Denied []string

	// operator is set by FindOperator.
	operator operatorState

	catalog catalog
}

// NewReader returns a Reader, which the caller must close. It does no I/O.
func NewReader(config *rest.Config) (*Reader, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Timeout = -1, 30*time.Second
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", config.Host, err)
	}
	return &Reader{
		Inspector: Inspector{SystemNamespace: v1.SystemNamespace, config: config},
		catalog:   catalog{config: config, client: client, listed: map[string]map[string]core.Object{}},
	}, nil
}

// List returns the releases of every kind that the user may read, sorted by namespace and name. An empty namespace
// means all. A cluster-scoped resource counts as being in the namespace of its release.
func (r *Reader) List(ctx context.Context, namespace, selector string) ([]Entry, error) {
	kinds, err := r.catalog.kinds(ctx, r.SystemNamespace)
	if err != nil {
		return nil, err
	}
	var (
		entries []Entry
		refusal error
	)
	r.Denied = nil
	for _, k := range kinds {
		err := r.catalog.each(ctx, k.served, namespace, selector, func(object *unstructured.Unstructured) error {
			entry, err := r.translate(ctx, k, object)
			if k.served.Namespaced || namespace == "" || entry.Spec.Release.Namespace == namespace {
				entries = append(entries, entry)
			}
			return err
		})
		switch {
		case apierrors.IsForbidden(err):
			refusal, r.Denied = cmp.Or(refusal, err), append(r.Denied, k.served.Name+"."+k.served.Group)
		case err != nil && !apierrors.IsNotFound(err):
			return nil, fmt.Errorf("list %s: %w", k.served.Name, err)
		}
	}
	if len(r.Denied) == len(kinds) {
		return nil, fmt.Errorf("list releases: %w", refusal)
	}
	slices.SortStableFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Spec.Owner.Namespace, b.Spec.Owner.Namespace), cmp.Compare(a.Prefix, b.Prefix),
			cmp.Compare(a.Spec.Owner.Name, b.Spec.Owner.Name))
	})
	return entries, nil
}

// Get returns the release or the set called NAME, KIND/NAME or KIND.GROUP/NAME.
func (r *Reader) Get(ctx context.Context, namespace, name string) (Entry, error) {
	kinds, err := r.catalog.kinds(ctx, r.SystemNamespace)
	if err != nil && !errors.Is(err, errNotInstalled) {
		return Entry{}, err
	}
	text, rest, qualified := strings.Cut(name, "/")
	if qualified {
		name = rest
	} else {
		text = releaseKind.String()
	}
	var spellings []string
	meant := named(kinds, text)
	if len(meant) == 0 && MeansSets(text) {
		return r.getSet(ctx, namespace, name)
	} else if len(meant) == 0 && qualified {
		if k, found := r.catalog.recognize(ctx, namespace, text, name); found {
			meant = []kind{k}
		}
	}
	for _, k := range meant {
		spellings = append(spellings, strings.ToLower(k.Kind().GroupKind().String())+"/"+name)
	}
	switch {
	case len(meant) == 0 && (!qualified || strings.EqualFold(text, releaseKind.Kind)):
		return Entry{}, errNotInstalled
	case len(meant) == 0:
		return Entry{}, fmt.Errorf("%q is not a kind of release: write NAME or KIND/NAME, and give a namespace with -n",
			text)
	case len(meant) > 1:
		return Entry{}, fmt.Errorf("%q is a kind in several groups: write %s", text, strings.Join(spellings, " or "))
	}
	k, where := meant[0], ""
	if k.served.Namespaced {
		where = " in namespace " + namespace
	}
	object, err := resourceClient(r.catalog.client, k.served, namespace).Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		if _, err := r.getSet(ctx, namespace, name); err == nil {
			return Entry{}, fmt.Errorf("there is no %s %q%s; for the ReleaseSet, write releaseset/%[2]s",
				k.served.Kind, name, where)
		}
		return Entry{}, fmt.Errorf("there is no %s %q%s; `windvane get -A` lists all", k.served.Kind, name, where)
	case err != nil:
		return Entry{}, fmt.Errorf("read %s %s: %w", k.served.Kind, name, err)
	}
	return r.translate(ctx, r.catalog.withStorageNamespace(ctx, k, object), object)
}

// ErrGone means that a resource has been deleted.
var ErrGone = errors.New("is gone")

// Refresh reads an entry's resource again.
func (r *Reader) Refresh(ctx context.Context, e Entry) (Entry, error) {
	object, err := resourceClient(r.catalog.client, e.served, e.Resource.GetNamespace()).
		Get(ctx, e.Resource.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return e, fmt.Errorf("%s %w", e.Spec.Owner, ErrGone)
	} else if err != nil {
		return e, fmt.Errorf("read %s: %w", e.Spec.Owner, err)
	}
	if e.Set != nil {
		e, err = setEntry(object)
		return r.operator.mark(e), err
	}
	return r.translate(ctx, kind{e.Dialect, e.served, e.Prefix}, object)
}

// Namespaces returns the names of all namespaces, or none if the user may not list them.
func (r *Reader) Namespaces(ctx context.Context) (all []string) {
	_ = r.catalog.each(ctx, metav1.APIResource{Version: "v1", Name: "namespaces"}, "", "",
		func(object *unstructured.Unstructured) error {
			all = append(all, object.GetName())
			return nil
		})
	return all
}

func (r *Reader) translate(ctx context.Context, k kind, object *unstructured.Unstructured) (Entry, error) {
	e, err := k.translate(object, r.catalog.lookup(ctx))
	return r.operator.mark(e), err
}

func (k kind) translate(object *unstructured.Unstructured, others core.Lookup) (Entry, error) {
	object.SetManagedFields(nil)
	resource, err := resources.Decode(k, object.DeepCopy())
	if err != nil {
		return Entry{}, fmt.Errorf("decode %s: %w", core.OwnerOf(k.Kind().GroupKind(), object), err)
	}
	// The operator reports what is wrong with a spec, and the Spec is still enough to show it.
	spec, _ := k.Translate(resource, others)
	report := k.ReadStatus(resource)
	e := Entry{
		Resource: object, Dialect: k.Dialect, Prefix: k.prefix, Spec: spec, Report: report,
		observedPin: report.Holds.Pinned, served: k.served,
	}
	e.Report.Holds.Pinned = core.PinnedMessage(spec.Controls.Pin)
	return e, nil
}

// ChartAPIs returns the ChartAPIs that match a label selector, sorted by name.
func (r *Reader) ChartAPIs(ctx context.Context, selector string) ([]*v1.ChartAPI, error) {
	if _, err := r.catalog.discover(); err != nil {
		return nil, err
	}
	served, ok := r.catalog.find(instance.ChartAPIs.Kind())
	if !ok {
		return nil, errors.New("this cluster has no ChartAPI CRD: run `windvane install --crds-only`")
	}
	all := []*v1.ChartAPI{}
	err := r.catalog.each(ctx, served, "", selector, func(object *unstructured.Unstructured) error {
		api, err := resources.Decode(instance.ChartAPIs, object)
		all = append(all, api.(*v1.ChartAPI))
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("list chartapis: %w", err)
	}
	return all, nil
}

// Dialects returns all built-in dialects, whether or not the cluster has their kinds, and those of its ChartAPIs.
func (r *Reader) Dialects(ctx context.Context) []core.Dialect {
	all := dialect.Known()
	kinds, _ := r.catalog.kinds(ctx, r.SystemNamespace) // the next request to the cluster reports the same error
	for _, k := range kinds {
		if d, ok := k.Dialect.(instance.Dialect); ok {
			all = append(all, d)
		}
	}
	return all
}
