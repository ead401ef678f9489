package health

import (
	"context"
	"fmt"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/lru"

	"windvane.dev/windvane/internal/cluster"
	"windvane.dev/windvane/internal/release"
)

// costLimit is the API server's own for one validation rule.
const costLimit = 1_000_000

var (
	environment = sync.OnceValues(func() (*cel.Env, error) {
		return cel.NewEnv(cel.Variable("self", cel.DynType), cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings())
	})
	programs = lru.New(256)
)

// Rules are a release's health expressions, by kind.
type Rules map[schema.GroupKind]Rule

// Rule judges one kind.
type Rule struct {
	text          release.HealthRule
	ready, failed cel.Program
}

// Compile checks and prepares health expressions.
func Compile(rules []release.HealthRule) (Rules, error) {
	compiled := make(Rules, len(rules))
	for i, text := range rules {
		rule := Rule{text: text}
		var err error
		if rule.ready, err = compile(text.Ready); err != nil {
			return nil, release.Problemf(release.ReasonInvalidSpec, "health[%d].ready: %v", i, err)
		}
		if text.Failed != "" {
			if rule.failed, err = compile(text.Failed); err != nil {
				return nil, release.Problemf(release.ReasonInvalidSpec, "health[%d].failed: %v", i, err)
			}
		}
		compiled[schema.GroupKind{Group: text.Group, Kind: text.Kind}] = rule
	}
	return compiled, nil
}

func compile(expression string) (cel.Program, error) {
	if cached, ok := programs.Get(expression); ok {
		return cached.(cel.Program), nil
	}
	env, err := environment()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(expression)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("column %d: %s", first.Location.Column()+1, first.Message)
	}
	if t := ast.OutputType(); t != cel.BoolType && t != cel.DynType {
		return nil, fmt.Errorf("gives a %s; it must be true or false", t)
	}
	program, err := env.Program(ast, cel.CostLimit(costLimit), cel.InterruptCheckFrequency(100))
	if err == nil {
		programs.Add(expression, program)
	}
	return program, err
}

// Assess judges an object. A status that describes an older generation is never healthy.
func (r Rule) Assess(ctx context.Context, object *unstructured.Unstructured) cluster.Health {
	if observed, found, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration"); found && observed < object.GetGeneration() {
		return cluster.Health{State: cluster.Progressing, Message: "its controller has not seen it yet"}
	}
	if r.failed != nil {
		// An error here is a status that is not there yet. The ready expression reports it.
		if failed, _ := evaluate(ctx, r.failed, object); failed {
			return cluster.Health{State: cluster.Failed, Message: "has failed: " + r.text.Failed}
		}
	}
	switch ready, err := evaluate(ctx, r.ready, object); {
	case err != nil && object.GroupVersionKind().GroupKind() != release.KindSecret: // the error may quote a value
		return cluster.Health{State: cluster.Progressing, Message: fmt.Sprintf("waiting for %s (%v)", r.text.Ready, err)}
	case !ready:
		return cluster.Health{State: cluster.Progressing, Message: "waiting for " + r.text.Ready}
	}
	return cluster.Health{}
}

func evaluate(ctx context.Context, program cel.Program, object *unstructured.Unstructured) (bool, error) {
	out, _, err := program.ContextEval(ctx, map[string]any{"self": object.Object})
	if err != nil {
		return false, err
	}
	truth, ok := out.Value().(bool)
	if !ok {
		return false, fmt.Errorf("gives a %s; it must be true or false", out.Type().TypeName())
	}
	return truth, nil
}
