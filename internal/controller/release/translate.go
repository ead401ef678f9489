package release

import (
	"cmp"
	"context"
	"runtime/debug"

	"windvane.dev/windvane/internal/panics"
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
			t.unreadable = release.Problemf(release.ReasonInternalError, panics.Message)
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

func (e *Engine) lookUp(ctx context.Context, kind release.Kind, scope resources.Scope, reader, other release.Owner) (release.Object, error) {
	watch := e.readers.Consult(reader, kind, scope, other)
	if err := watch.Synced(ctx); err != nil {
		return nil, err
	}
	found, flaw := watch.Get(other.Namespace, other.Name)
	if flaw != nil {
		return nil, release.Problemf(release.ReasonInvalidSpec, "%s cannot be read: %v", other, flaw)
	}
	return found, nil
}
