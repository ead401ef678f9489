package engine

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/driver"
	"windvane.dev/windvane/internal/execute/plan"
)

// Plan is what [Engine.Run] would do. Secrets are masked in it.
type Plan struct {
	// Action is install, upgrade, rollback, takeover or uninstall. It is drift if objects would only be healed, and
	// none if nothing would happen.
	Action string
	// Cause says why a new revision is made.
	Cause string
	// Summary counts the changes, as in "2 to change, 1 to delete".
	Summary string
	Changes []Change
	// Hooks would run in this order.
	Hooks []Hook
	// Refusals say why the revision would not begin. Notes are warnings.
	Refusals, Notes []string
}

// Change is what would happen to one object.
type Change struct {
	Object corev1.ObjectReference
	// Verb is create, change, recreate, delete or keep. A kept object leaves the release and stays in the cluster.
	Verb   string
	Fields []Field
	// Restarts says that the object's pods would be replaced.
	Restarts bool
}

// Field is one changed field. Old or New is nil if the field is absent on that side.
type Field struct {
	// Path is a JSON Pointer.
	Path     string
	Old, New any
	// Regenerated says that the chart makes a new value in each render, so New is only an example.
	Regenerated bool
}

// Hook is a hook that would run, and the event that it runs at, such as pre-upgrade.
type Hook struct {
	Object corev1.ObjectReference
	Event  string
}

// Plan says what [Engine.Run] would do now. It sends only reads and dry runs.
func (e *Engine) Plan(ctx context.Context, s Spec) (Plan, error) {
	var result Plan
	err := e.use(ctx, func(ctx context.Context) error {
		spec, err := e.translateForCall(ctx, s, nil)
		if err == nil {
			err = e.reloadAndCheck(ctx, spec, false)
		}
		if err != nil {
			return err
		}
		changes, err := e.preview(ctx, driver.Request{Spec: spec, Functions: s.functions()})
		if err == nil {
			result = planOf(changes)
		}
		return err
	})
	return result, exported(err)
}

func (e *Engine) preview(ctx context.Context, request driver.Request) (*plan.Changes, error) {
	// A connection that starts no watch would not hear of new CRDs, so each plan has its own.
	options := driver.Options{Namespace: e.options.LedgerNamespace, ReadOnly: true}
	planner, err := driver.NewStandalone(ctx, e.config, options)
	if err != nil {
		return nil, err
	}
	defer planner.Close()
	heals := request.Spec.Monitoring.Drift.Mode == core.DriftHeal
	return planner.Preview(ctx, driver.Question{Request: request}, heals)
}

func planOf(changes *plan.Changes) Plan {
	p := Plan{
		Action: string(changes.Action), Cause: changes.Cause, Summary: changes.Summary(),
		Refusals: changes.Refusals, Notes: changes.Notes,
	}
	if changes.Action == plan.Drift && changes.Empty() {
		p.Action = string(plan.None)
	}
	for _, object := range changes.Objects {
		change := Change{Object: referenceOf(object.Ref), Verb: string(object.Verb), Restarts: object.Restarts}
		for _, field := range object.Fields {
			change.Fields = append(change.Fields, Field(field))
		}
		p.Changes = append(p.Changes, change)
	}
	for _, hook := range changes.Hooks {
		p.Hooks = append(p.Hooks, Hook{Object: referenceOf(hook.Ref), Event: hook.Event})
	}
	return p
}

func referenceOf(ref core.Ref) corev1.ObjectReference {
	apiVersion, kind := ref.GroupVersionKind().ToAPIVersionAndKind()
	return corev1.ObjectReference{APIVersion: apiVersion, Kind: kind, Namespace: ref.Namespace, Name: ref.Name}
}
