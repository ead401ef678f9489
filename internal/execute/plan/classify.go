package plan

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/execute/apply"
	"windvane.dev/windvane/internal/kube/cluster"
	"windvane.dev/windvane/internal/kube/manifest"
)

// classify records a dry run's error as a refusal if the apply is certain to fail too. It returns an error only
// if the check must stop.
func (p *Preflight) classify(o manifest.Object, err error) error {
	ref := o.Ref()
	_, redefined := p.redefined[ref.GroupKind()]
	_, immutable := errors.AsType[apply.ImmutableError](err)
	switch {
	case err == nil:
	case p.endsCheck(o, err):
		return err
	case apply.IsRBACDenied(err):
		p.forbidden = cmp.Or(p.forbidden, err)
	case core.HasReason(err, core.ReasonConflict), core.HasReason(err, core.ReasonInvalidSpec):
		p.refuse(err)
	case cluster.IsNotServed(err):
		if !p.willBeServed(ref) && !p.othersGoFirst(o) {
			p.Writer.Client.Connection().Rediscover()
			p.refuse(err)
		}
	case IsMissingNamespace(err):
		p.classifyNamespace(ref.Namespace, p.othersGoFirst(o))
	case immutable && p.preHooksPending(): // a hook may delete the object
	case !core.HasReason(err, core.ReasonRefused) || redefined || p.mayBeAcceptedLater(o, err):
	case p.Uncertain[ref.Key]:
		p.doubts = append(p.doubts, core.AsProblem(err, core.ReasonRefused))
	default:
		p.refuse(err)
	}
	return nil
}

// endsCheck reports whether an error makes further dry runs pointless. After a timeout each would time out too, and so
// would the apply.
func (p *Preflight) endsCheck(o manifest.Object, err error) bool {
	return err != nil && (errors.Is(err, context.Canceled) || (timedOut(err) && !p.changesAdmission(o)))
}

// willBeServed reports whether the revision, or another release of the same change, defines an object's kind.
func (p *Preflight) willBeServed(ref core.Ref) bool {
	if definition, defined := p.Revision.Defined[ref.GroupKind()]; defined {
		return slices.Contains(definition.Versions, ref.Version)
	}
	return p.Writer.Others != nil && p.Writer.Others.Defines(ref.GroupKind())
}

func (p *Preflight) refuse(err error) {
	p.refusals = append(p.refusals, core.AsProblem(err, core.ReasonRefused))
}

// preHooksPending reports whether hooks will run between this check and the apply.
func (p *Preflight) preHooksPending() bool {
	return !p.AfterHooks && !p.Writer.Spec.Policy.Hooks.Skip &&
		len(p.Revision.HooksFor(core.EventOf(p.Action, core.PhasePreHooks))) > 0
}

// othersGoFirst reports whether hooks or earlier waves come before an object. They may create its kind or namespace.
func (p *Preflight) othersGoFirst(o manifest.Object) bool {
	objects, hooks := p.Revision.Objects, p.Revision.HooksFor(core.EventOf(p.Action, core.PhaseApply))
	return p.preHooksPending() || (len(objects) > 0 && objects[0].Wave < o.Wave) ||
		(len(hooks) > 0 && hooks[0].Wave < o.Wave)
}

// mayBeAcceptedLater reports whether an object may have been rejected because of something that this revision
// changes before it.
func (p *Preflight) mayBeAcceptedLater(o manifest.Object, err error) bool {
	text := err.Error()
	if strings.Contains(text, "admission webhook") || strings.Contains(text, "ValidatingAdmissionPolicy") {
		return p.changesAdmission(o)
	}
	// The revision may create a Pod's service account or priority class, raise a quota, or free a node port.
	return apierrors.IsForbidden(err) || apply.IsAllocated(err)
}

// changesAdmission reports whether the revision has admission rules and also changes another object that may affect
// them: the rules themselves, or a webhook's workload, Service or configuration.
func (p *Preflight) changesAdmission(rejected manifest.Object) bool {
	const admission = "admissionregistration.k8s.io"
	objects := p.Revision.Objects
	return slices.ContainsFunc(objects, func(o manifest.Object) bool { return o.Ref().Group == admission }) &&
		slices.ContainsFunc(objects, func(o manifest.Object) bool {
			relevant := slices.Contains([]string{admission, "apps", ""}, o.Ref().Group)
			return relevant && o.Unstructured != rejected.Unstructured && !p.request(o, core.RoleObject).IsApplied()
		})
}

// webhookTimeout matches the API server's error for a webhook that did not answer in time.
var webhookTimeout = regexp.MustCompile(
	`failed calling webhook.*(deadline exceeded|Timeout exceeded|i/o timeout|handshake timeout)`)

func timedOut(err error) bool {
	return apierrors.IsTimeout(err) || errors.Is(err, context.DeadlineExceeded) ||
		webhookTimeout.MatchString(err.Error())
}

// classifyNamespace refuses an object whose namespace is missing, unless the rollout may create it first.
func (p *Preflight) classifyNamespace(name string, othersGoFirst bool) {
	if slices.Contains(Namespaces(p.Writer.Spec, p.Revision), name) {
		p.MissingNamespace = true
		return
	} else if others := p.Writer.Others; others != nil && others.Declares(namespaceKey(name)) {
		return
	}
	if _, rendered := p.Revision.Object(namespaceKey(name)); !rendered && !othersGoFirst {
		p.refuse(MissingNamespaceError(p.Writer.Spec, name))
	}
}
