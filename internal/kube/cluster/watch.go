package cluster

import (
	"cmp"
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/kube/listwatch"
	"windvane.dev/windvane/internal/kube/wire"
)

// Category says which objects a watch selects, and what it keeps of them.
type Category uint8

const (
	// Objects are those that carry our label. A Summary of each is kept.
	Objects Category = iota
	// Records are Helm's release records. They are followed by the name of their release.
	Records
	// References may be any object. Subscribers are woken by changes, and nothing is kept.
	References
	categories
)

var selectors = [categories]string{Objects: v1.LabelRelease, Records: "owner=helm"}

const (
	// firstSyncTimeout is how long subscribers wait for a new watch, before they read from the API server instead.
	firstSyncTimeout = 3 * time.Second
	// forbiddenRetry is how often a watch that is not allowed is tried again.
	forbiddenRetry = time.Minute
)

var watchBackoff = core.Exponential{First: 100 * time.Millisecond, Max: 10 * time.Second}

type watchKey struct {
	category  Category
	resource  Resource
	namespace string
	// label, unless it is empty, selects the objects in place of ours.
	label string
	// release, unless it is empty, leaves out the objects and records of releases with another name.
	release string
}

// releaseLabels have the name of the release.
var releaseLabels = [categories]string{Objects: v1.LabelRelease, Records: "name"}

func (k watchKey) selector() string {
	all := cmp.Or(k.label, selectors[k.category])
	if k.release == "" {
		return all
	}
	return all + "," + releaseLabels[k.category] + "=" + k.release
}

func (k watchKey) in(namespace string) watchKey {
	k.namespace = namespace
	return k
}

// watch keeps a store current with one kind, in one namespace or in all.
type watch struct {
	key   watchKey
	conn  *Connection
	store *store
	stop  context.CancelFunc
	// users counts the subscriptions to its topics. The lock of the watchSet guards it.
	users int

	// tried is closed once the first list has succeeded or failed.
	tried        chan struct{}
	markTried    func()
	syncDeadline time.Time
}

func newWatch(conn *Connection, key watchKey) *watch {
	w := &watch{
		key: key, conn: conn, store: newStore(key.category),
		tried: make(chan struct{}), syncDeadline: time.Now().Add(firstSyncTimeout),
	}
	w.markTried = sync.OnceFunc(func() { close(w.tried) })
	return w
}

// waitForFirstList returns when the first list has succeeded or failed, or is overdue.
func (w *watch) waitForFirstList(ctx context.Context) {
	select {
	case <-w.tried:
		return
	default:
	}
	defer TrackRequest(ctx, "a list of "+w.key.resource.Resource)()
	ctx, cancel := context.WithDeadline(ctx, w.syncDeadline)
	defer cancel()
	select {
	case <-w.tried:
	case <-ctx.Done():
	}
}

func (w *watch) run(ctx context.Context) {
	var beforeList string
	client := w.client()
	list := client.ListWithContextFunc
	client.ListWithContextFunc = func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		if options.Continue == "" {
			beforeList = w.store.newestVersion()
		}
		return list(ctx, options)
	}
	mode := listwatch.Paged
	if w.key.category == References {
		mode = listwatch.ChangesOnly
	}
	listwatch.Watch[item]{
		Client: client, LabelSelector: w.key.selector(), Mode: mode, Backoff: watchBackoff,
		Convert: w.convert, Update: w.store.update, Failed: w.failed,
		Replace: func(items []item, version string) {
			w.store.replace(items, version, beforeList)
			w.markTried()
		},
	}.Run(ctx)
}

func (w *watch) failed(err error, delay time.Duration) time.Duration {
	defer w.markTried()
	w.conn.log.Debug("Watch ended", "resource", w.key.resource.GroupResource().String(), "error", err)
	switch {
	case apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err):
		w.store.invalidate(true)
		return forbiddenRetry
	case apierrors.IsNotFound(err):
		w.store.invalidate(false)
	case delay == watchBackoff.Max && apierrors.ReasonForError(err) != metav1.StatusReasonUnknown:
		// The server answers, but keeps failing for this kind, as it does when a conversion webhook is down.
		w.store.invalidate(false)
	case w.conn.remote:
		w.conn.Rediscover()
	}
	return delay
}

// client reads whole objects if their status is needed, and otherwise their metadata. Only its lists have a timeout.
func (w *watch) client() *cache.ListWatch {
	key := w.key
	resource := key.resource.GroupVersionResource
	with := func(client *Client, timeout time.Duration) *cache.ListWatch {
		if key.category != Objects || !w.conn.health.NeedsStatus(w.kind().GroupKind()) {
			return listwatch.Client(client.Metadata.Resource(resource).Namespace(key.namespace))
		}
		if wire.HasProtobuf(w.kind()) {
			typed, err := wire.Protobuf(w.conn.config, httpClient(w.conn.transport, timeout), resource, key.namespace)
			if err == nil {
				return typed
			}
		}
		return listwatch.Client(client.resource(key.resource, key.namespace))
	}
	client := with(w.conn.own, RequestTimeout)
	client.WatchFuncWithContext = with(w.conn.streams, 0).WatchFuncWithContext
	return client
}

func (w *watch) kind() schema.GroupVersionKind {
	return w.key.resource.GroupVersion().WithKind(w.key.resource.Kind)
}

func (w *watch) topicOf(object metav1.Object) topic {
	if w.key.category == Records {
		return topic{object.GetNamespace(), object.GetLabels()["name"]}
	}
	return topic{object.GetNamespace(), object.GetName()}
}

// convert summarizes an object, unless the filter rejects it and nobody follows it.
func (w *watch) convert(object metav1.Object) (item, bool) {
	filter := w.conn.watches.filter
	rejected := filter != nil && w.key.category != References && w.key.label == "" &&
		!filter(w.conn.ID(), w.key.category, object)
	if rejected && w.store.skip(w.topicOf(object)) {
		return item{}, false
	}
	return w.summarize(object), true
}

func (w *watch) summarize(object metav1.Object) item {
	if w.key.category != Objects {
		return item{w.topicOf(object), Summary{
			Name: object.GetName(), UID: object.GetUID(), ResourceVersion: object.GetResourceVersion(),
			Status: object.GetLabels()["status"],
		}}
	}
	whole, ok := object.(*unstructured.Unstructured)
	if !ok {
		content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(object) // Kubernetes' own types convert
		whole = &unstructured.Unstructured{Object: content}
		whole.SetGroupVersionKind(w.kind())
	}
	return item{w.topicOf(object), w.conn.Summarize(whole)}
}
