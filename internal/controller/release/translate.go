package release

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"windvane.dev/windvane/internal/release"
	"windvane.dev/windvane/internal/resources"
)

// translation is what a dialect makes of a resource.
type translation struct {
	release.Intent
	invalid error
	// consulted are the other resources that were looked up. If one was unreadable, the Intent means little.
	consulted  []release.Owner
	unreadable error
}

func (e *Engine) translate(ctx context.Context, s *served, resource release.Object) (t translation) {
	owner := release.OwnerOf(s.Kind().GroupKind(), resource)
	defer func() {
		// One resource must not end the process. The cause is left out, since it may quote a secret.
		if recover() != nil {
			e.Log.Error("Translation panicked", "release", owner.String(), "stack", string(debug.Stack()))
			t.Intent = release.Intent{Owner: owner, UID: resource.GetUID(), Generation: resource.GetGeneration()}
			t.unreadable = release.Problemf(release.ReasonInternalError, "%s", ownFault)
		}
	}()
	t.Intent, t.invalid = s.Intent(resource, func(kind release.Kind, namespace, name string) release.Object {
		if !e.Shard.Has(owner) {
			return nil
		}
		other := release.Owner{Group: kind.Kind().Group, Kind: kind.Kind().Kind, Namespace: namespace, Name: name}
		t.consulted = append(t.consulted, other)
		found, err := e.lookUp(ctx, kind, s.Scope.Unselected(), owner, other)
		t.unreadable = cmp.Or(t.unreadable, err)
		return found
	})
	// A dialect cannot know which kinds have no namespace.
	for i, dependency := range t.DependsOn {
		if namespaced, known := e.Home.APIs().Namespaced(dependency.GroupKind()); known && !namespaced {
			t.DependsOn[i].Namespace = ""
		}
	}
	return t
}

// others follows the resources that translations look up, and knows whom to wake for each.
type others struct {
	mu      sync.Mutex
	watches map[string]*resources.Watch
	readers map[release.Owner]map[release.Owner]bool
	read    map[release.Owner][]release.Owner
}

func (e *Engine) lookUp(ctx context.Context, kind release.Kind, scope resources.Scope, reader, other release.Owner) (release.Object, error) {
	o, key := &e.others, fmt.Sprintf("%s %T %s", kind.Kind(), kind.New(), strings.Join(scope.Namespaces, ","))
	o.mu.Lock()
	if o.watches == nil {
		o.watches, o.readers, o.read = map[string]*resources.Watch{}, map[release.Owner]map[release.Owner]bool{}, map[release.Owner][]release.Owner{}
	}
	if o.watches[key] == nil {
		o.watches[key] = e.Resources.Watch(kind, scope, func(old, now release.Object) {
			for _, reader := range o.readersOf(release.OwnerOf(other.GroupKind(), cmp.Or(now, old))) {
				e.Wake(reader)
			}
		})
	}
	watch := o.watches[key]
	// The reader is noted first, or a change just after the read would wake nobody.
	if o.readers[other] == nil {
		o.readers[other] = map[release.Owner]bool{}
	}
	if !o.readers[other][reader] {
		o.readers[other][reader], o.read[reader] = true, append(o.read[reader], other)
	}
	o.mu.Unlock()

	if err := watch.Synced(ctx); err != nil {
		return nil, err
	}
	found, flaw := watch.Get(other.Namespace, other.Name)
	if flaw != nil {
		return nil, release.Problemf(release.ReasonInvalidSpec, "%s cannot be read: %v", other, flaw)
	}
	return found, nil
}

func (o *others) readersOf(other release.Owner) []release.Owner {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Collect(maps.Keys(o.readers[other]))
}

// retain forgets all else that a reader has looked up.
func (o *others) retain(reader release.Owner, consulted []release.Owner) {
	o.mu.Lock()
	defer o.mu.Unlock()
	kept := slices.DeleteFunc(o.read[reader], func(other release.Owner) bool {
		if slices.Contains(consulted, other) {
			return false
		}
		if delete(o.readers[other], reader); len(o.readers[other]) == 0 {
			delete(o.readers, other)
		}
		return true
	})
	if delete(o.read, reader); len(kept) > 0 {
		o.read[reader] = kept
	}
}
