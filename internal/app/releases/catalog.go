package releases

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/dialect"
	"windvane.dev/windvane/internal/dialect/instance"
	"windvane.dev/windvane/internal/kube/resources"
)

// kind is a kind of resource that declares releases, and that the cluster serves.
type kind struct {
	core.Dialect
	served metav1.APIResource
	// prefix is what Get needs before a name. It is empty for a Release, and includes the API group only if two groups
	// have the kind.
	prefix string
}

// catalog discovers the kinds that the cluster serves, and caches the resources that translations refer to.
type catalog struct {
	config *rest.Config
	client dynamic.Interface
	apis   []metav1.APIResource
	// listed has the results of cachedList.
	listed map[string]map[string]core.Object
}

// discover returns the cluster's API resources, each with its group and version set. The result is cached.
func (c *catalog) discover() ([]metav1.APIResource, error) {
	if c.apis != nil {
		return c.apis, nil
	}
	client, err := discovery.NewDiscoveryClientForConfig(c.config)
	if err != nil {
		return nil, err
	}
	_, lists, err := client.ServerGroupsAndResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, fmt.Errorf("ask the cluster for its kinds: %w", err)
	}
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion) // the server made it
		for _, resource := range list.APIResources {
			resource.Group, resource.Version = version.Group, version.Version
			if !strings.Contains(resource.Name, "/") {
				c.apis = append(c.apis, resource)
			}
		}
	}
	return c.apis, nil
}

// find returns a kind in the given version, or else in another.
func (c *catalog) find(gvk schema.GroupVersionKind) (found metav1.APIResource, ok bool) {
	for _, resource := range c.apis {
		if resource.Group == gvk.Group && resource.Kind == gvk.Kind && (!ok || resource.Version == gvk.Version) {
			found, ok = resource, true
		}
	}
	return found, ok
}

func resourceClient(client dynamic.Interface, served metav1.APIResource, namespace string) dynamic.ResourceInterface {
	if !served.Namespaced {
		namespace = ""
	}
	return client.Resource(schema.GroupVersionResource{Group: served.Group, Version: served.Version,
		Resource: served.Name}).Namespace(namespace)
}

// kinds returns the built-in kinds that the cluster serves, and the kinds that ChartAPIs generate. The latter are found
// by their category in discovery, which needs no RBAC rights.
func (c *catalog) kinds(ctx context.Context, systemNamespace string) ([]kind, error) {
	apis, err := c.discover()
	if err != nil {
		return nil, err
	}
	var all []kind
	for _, d := range dialect.Known() {
		if served, ok := c.find(d.Kind()); ok {
			all = append(all, kind{Dialect: d, served: served})
		}
	}
	for _, served := range apis {
		if slices.Contains(served.Categories, v1.CategoryInstances) {
			all = append(all, kind{Dialect: c.instanceDialect(ctx, served, systemNamespace), served: served})
		}
	}
	if len(all) == 0 {
		return nil, errNotInstalled
	}
	for i, k := range all {
		name := strings.ToLower(k.served.Kind)
		if len(named(all, name)) > 1 {
			name += "." + k.served.Group
		}
		if k.Kind().GroupKind() != releaseKind {
			all[i].prefix = name + "/"
		}
	}
	return all, nil
}

// instanceDialect returns the dialect of a kind that a ChartAPI generates. If the user may not list ChartAPIs, the
// dialect does not know the ChartAPI's name.
func (c *catalog) instanceDialect(
	ctx context.Context, served metav1.APIResource, systemNamespace string,
) instance.Dialect {
	d := instance.Dialect{
		GVK:             schema.GroupVersionKind{Group: served.Group, Version: served.Version, Kind: served.Kind},
		SystemNamespace: systemNamespace,
	}
	for _, other := range c.cachedList(ctx, instance.ChartAPIs, "") {
		if api := other.(*v1.ChartAPI); api.Spec.API.GroupVersionKind() == d.GVK && len(api.Status.Editions) > 0 {
			d.API = api.Name
		}
	}
	return d
}

// named returns the kinds that text may mean. As for kubectl, it is a kind, a plural or a short name, with an optional
// group.
func named(all []kind, text string) []kind {
	name, group, qualified := strings.Cut(strings.ToLower(text), ".")
	return slices.DeleteFunc(slices.Clone(all), func(k kind) bool {
		s := k.served
		return (qualified && s.Group != group) ||
			(name != strings.ToLower(s.Kind) && name != s.Name && !slices.Contains(s.ShortNames, name))
	})
}

// cachedList lists the resources of a kind that dialects refer to, by name, and caches them. Unreadable ones count as
// absent.
func (c *catalog) cachedList(ctx context.Context, of core.Kind, namespace string) map[string]core.Object {
	key := fmt.Sprintf("%s %T %s", of.Kind(), of.New(), namespace)
	if _, listed := c.listed[key]; !listed {
		c.listed[key] = map[string]core.Object{}
		if served, ok := c.find(of.Kind()); ok {
			_ = c.each(ctx, served, namespace, "", func(object *unstructured.Unstructured) error {
				if resource, err := resources.Decode(of, object); err == nil {
					c.listed[key][resource.GetName()] = resource
				}
				return nil
			})
		}
	}
	return c.listed[key]
}

func (c *catalog) lookup(ctx context.Context) core.Lookup {
	return func(of core.Kind, namespace, name string) core.Object { return c.cachedList(ctx, of, namespace)[name] }
}

func (c *catalog) each(
	ctx context.Context, served metav1.APIResource, namespace, selector string,
	visit func(*unstructured.Unstructured) error,
) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return resourceClient(c.client, served, namespace).List(ctx, options)
	})
	return pages.EachListItemWithAlloc(ctx, metav1.ListOptions{LabelSelector: selector},
		func(object runtime.Object) error {
			return visit(object.(*unstructured.Unstructured))
		})
}
