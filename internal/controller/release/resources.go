package release

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	toolscache "k8s.io/client-go/tools/cache"

	"windvane.dev/windvane/internal/release"
)

// watchResources feeds the queue from the served kinds, and returns once all that exist are known.
func (e *Engine) watchResources(ctx context.Context) error {
	for kind, dialect := range e.dialects {
		informer, err := e.Resources.GetInformer(ctx, dialect.New())
		if err != nil {
			return fmt.Errorf("watch %s: %w", kind, err)
		}
		registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc:    func(resource any) { e.changed(dialect, nil, resource.(release.Object)) },
			UpdateFunc: func(old, resource any) { e.changed(dialect, old.(release.Object), resource.(release.Object)) },
			DeleteFunc: func(resource any) {
				if name, err := toolscache.DeletionHandlingObjectToName(resource); err == nil {
					e.removed(release.Owner{Group: kind.Group, Kind: kind.Kind, Namespace: name.Namespace, Name: name.Name})
				}
			},
		})
		if err != nil {
			return fmt.Errorf("watch %s: %w", kind, err)
		}
		if !toolscache.WaitForCacheSync(ctx.Done(), registration.HasSynced) {
			return ctx.Err()
		}
	}
	return nil
}

// changed wakes a release when what it means has changed, and its dependents
// when its readiness has. So our own status writes wake nothing else.
func (e *Engine) changed(dialect release.Dialect, old, resource release.Object) {
	intent, invalid := dialect.Intent(resource)
	news := old == nil
	if !news {
		was, wasInvalid := dialect.Intent(old)
		before, after := dialect.ReadStatus(old), dialect.ReadStatus(resource)
		stripped := after.Generation < before.Generation ||
			(slices.Contains(old.GetFinalizers(), intent.Finalizer) && !slices.Contains(resource.GetFinalizers(), intent.Finalizer))
		news = stripped || !reflect.DeepEqual(was, intent) || !reflect.DeepEqual(wasInvalid, invalid)
		if !news && before.State == after.State && before.Generation == after.Generation {
			return
		}
	}
	if news {
		e.scope(&intent)
		e.wakeAll(e.graph.set(&intent))
		e.Wake(intent.Owner)
	}
	e.wakeAll(e.graph.dependents(intent.Owner))
}

// scope takes the namespace off dependencies that have none, which a dialect cannot know.
func (e *Engine) scope(intent *release.Intent) {
	for i, dependency := range intent.DependsOn {
		if namespaced, known := e.Home.APIs().Namespaced(dependency.GroupKind()); known && !namespaced {
			intent.DependsOn[i].Namespace = ""
		}
	}
}

func (e *Engine) removed(owner release.Owner) {
	e.wakeAll(e.graph.remove(owner))
	e.wakeAll(e.graph.dependents(owner))
	e.Wake(owner)
}

func (e *Engine) wakeAll(owners []release.Owner) {
	for _, owner := range owners {
		e.enqueue(owner, priorityUnderWay, 0)
	}
}
