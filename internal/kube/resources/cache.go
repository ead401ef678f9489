// Package resources watches and writes the custom resources that the operator
// serves or refers to. Unlike the objects of a release they are kept whole, and
// their kinds may come and go while the operator runs.
package resources

import (
	"context"
	"fmt"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/kube/cluster"
	"windvane.dev/windvane/internal/kube/wire"
)

// Scope narrows a watch. The zero value covers the whole cluster.
type Scope struct {
	// Namespaces are ignored for a cluster-scoped kind.
	Namespaces []string
	Selector   string
}

// Unselected returns the scope without its selector.
func (s Scope) Unselected() Scope { return Scope{Namespaces: s.Namespaces} }

// Cache shares one watch among all who ask for the same kind, Go type and scope.
// It reads and writes with the operator's own rights.
type Cache struct {
	home    *cluster.Connection
	client  dynamic.Interface
	running sync.WaitGroup

	mu     sync.Mutex
	stores map[storeKey]*store
}

type storeKey struct {
	kind                         schema.GroupVersionKind
	goType, namespaces, selector string
}

// New does no I/O.
func New(config *rest.Config, home *cluster.Connection) (*Cache, error) {
	config = rest.CopyConfig(config)
	config.WarningHandlerWithContext = rest.NoWarnings{}
	config = dynamic.ConfigFor(config) // for its default user agent
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	client, err := wire.Dynamic(config, httpClient)
	return &Cache{home: home, client: client, stores: map[storeKey]*store{}}, err
}

// Close ends all watches, and waits for them.
func (c *Cache) Close() {
	c.mu.Lock()
	for _, s := range c.stores {
		s.stop()
	}
	c.mu.Unlock()
	c.running.Wait()
}

// Watch starts to watch a kind. A kind that the cluster does not serve has no resources, until it is served.
//
// The handler, which may be nil, is called for each existing resource and for every change. Old is nil for a new
// resource, and now is nil for a deleted one. The calls for one Watch are made one at a time, each after Get shows the
// change.
func (c *Cache) Watch(kind core.Kind, scope Scope, handler func(old, now core.Object)) *Watch {
	key := storeKey{kind.Kind(), fmt.Sprintf("%T", kind.New()), strings.Join(scope.Namespaces, ","), scope.Selector}
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.stores[key]
	if s == nil {
		s = newStore(c, key, kind, scope)
		c.stores[key] = s
	}
	return s.join(handler)
}

// Patch writes what differs between two copies of a resource, apart from the status, and returns the result.
// It fails with a conflict unless before is current.
func (c *Cache) Patch(ctx context.Context, kind core.Kind, before, after core.Object) (core.Object, error) {
	return c.patch(ctx, kind, before, after)
}

// PatchStatus is [Cache.Patch] for the status.
func (c *Cache) PatchStatus(ctx context.Context, kind core.Kind, before, after core.Object) (core.Object, error) {
	return c.patch(ctx, kind, before, after, "status")
}

func (c *Cache) patch(
	ctx context.Context, kind core.Kind, before, after core.Object, subresources ...string,
) (core.Object, error) {
	r, err := c.home.APIs().Nearest(kind.Kind())
	if err != nil {
		return nil, err
	}
	body, err := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}).Data(after)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, cluster.RequestTimeout)
	defer cancel()
	defer cluster.TrackRequest(ctx, "a patch of "+r.Kind+" "+before.GetName())()
	options := metav1.PatchOptions{FieldManager: v1.FieldManager}
	patched, err := c.client.Resource(r.GroupVersionResource).Namespace(before.GetNamespace()).
		Patch(ctx, before.GetName(), types.MergePatchType, body, options, subresources...)
	if err != nil {
		return nil, err
	}
	result, _ := Decode(kind, patched) // Watch.Get returns the same error
	return result, nil
}
