// Package plan works out what a revision would do, and writes nothing.
package plan

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/execute/apply"
	"windvane.dev/windvane/internal/kube/cluster"
	"windvane.dev/windvane/internal/kube/manifest"
)

// maxRefusals is the most refusals that one message names.
const maxRefusals = 6

// Preflight makes dry runs of the objects that change, to find errors that would stop a revision halfway. It refuses
// only what is certain to fail. An error that an earlier step of the same rollout may fix is left for the apply.
type Preflight struct {
	Writer   *apply.Writer
	Watch    *cluster.Subscription
	Revision *manifest.Revision
	Action   core.Action
	// Inherited lists the objects of revisions that another tool made.
	Inherited []core.Item
	// AfterHooks is set for the second check, after the pre-hooks, which may have deleted immutable objects.
	AfterHooks bool
	// Uncertain has the objects with a placeholder in them. That one of those is invalid refuses nothing.
	Uncertain map[core.Key]bool
	// OnExisting, if set, is called for the first object that turns out to exist. Its error ends the check.
	OnExisting func(context.Context) error

	// MissingNamespace is set by Check if a namespace that the release will create does not exist yet.
	MissingNamespace bool

	// doubts are the refusals of the Uncertain objects.
	refusals, doubts []*core.Problem
	// forbidden is the first error caused by missing RBAC permissions.
	forbidden error
	// redefined has the kinds whose CRD is about to change.
	redefined manifest.Definitions
	inventory core.Index
	// dryRuns has those that were made, by manifest, so that none is repeated.
	dryRuns map[*unstructured.Unstructured]dryRun
}

// ForbiddenError is the error for a revision that lacks RBAC permissions and is also refused for other reasons. It
// unwraps to the API server's error, from which the caller works out the missing permissions.
type ForbiddenError struct {
	error
	Others *core.Problem
}

func (r ForbiddenError) Unwrap() error { return r.error }

// Check returns all refusals in one Problem, or in [Refusals].
func (p *Preflight) Check(ctx context.Context) error {
	p.redefined = manifest.Definitions{}
	checks := []func(context.Context) error{p.checkCRDs, p.checkObjects, p.checkHooks, p.checkPrunes}
	if p.AfterHooks {
		checks = []func(context.Context) error{p.checkObjects}
	}
	for _, check := range checks {
		if err := check(ctx); err != nil {
			return err
		}
	}
	if len(p.refusals) == 0 {
		return p.forbidden
	}
	var texts []string
	var code core.Code
	for _, refusal := range p.refusals {
		code = cmp.Or(code, refusal.Code)
		if !slices.Contains(texts, refusal.Message) {
			texts = append(texts, refusal.Message)
		}
	}
	all := core.Problemf(p.refusals[0].Reason, "%s", core.List(texts, "\n", maxRefusals))
	all.Code = code
	if p.forbidden != nil {
		return ForbiddenError{p.forbidden, all}
	}
	return all
}

// request returns a dry-run request. It adds nothing to the inventory.
func (p *Preflight) request(o manifest.Object, role core.Role) apply.Request {
	if p.inventory == nil {
		p.inventory = p.Writer.Ledger.Index()
	}
	item := p.inventory.Item(o.Ref().Key, role)
	if item == nil {
		item = &core.Item{Ref: o.Ref(), Role: role}
	}
	return apply.Request{Object: o, Item: item, DryRun: true, Seen: p.Watch.Seen(item.Key)}
}

func (p *Preflight) checkCRDs(ctx context.Context) error { return p.try(ctx, p.crdRequests()) }

// crdRequests are for those objects of the crds folders that must be applied.
func (p *Preflight) crdRequests() (requests []apply.Request) {
	for _, o := range p.Revision.CRDs {
		if req := p.request(o, core.RoleCRD); CRDNeedsApply(p.Writer, req.Item, o) {
			requests = append(requests, req)
		}
	}
	return requests
}

func (p *Preflight) checkObjects(ctx context.Context) error {
	var requests []apply.Request
	for _, o := range p.Revision.Objects {
		req := p.request(o, core.RoleObject)
		isFailedJob := req.Item.Result != nil && req.Item.Result.Failure != "" // It is replaced.
		if !isFailedJob && !req.IsApplied() {
			requests = append(requests, req)
		}
	}
	return p.try(ctx, requests)
}

// dryRun is the outcome of one.
type dryRun struct {
	existed bool
	err     error
}

func (p *Preflight) noteDryRun(req apply.Request, outcome dryRun) {
	if p.dryRuns == nil {
		p.dryRuns = map[*unstructured.Unstructured]dryRun{}
	}
	p.dryRuns[req.Object.Unstructured] = outcome
}

// try makes dry runs in parallel, since they change nothing, and then judges them in order.
func (p *Preflight) try(ctx context.Context, requests []apply.Request) error {
	outcomes := make([]dryRun, len(requests))
	ended := p.Writer.InParallel(len(requests), func(i int) error {
		var known bool
		if outcomes[i], known = p.dryRuns[requests[i].Object.Unstructured]; known {
			return nil
		}
		result, err := p.Writer.Apply(ctx, requests[i])
		outcomes[i] = dryRun{apply.Existed(result, err), err}
		if p.endsCheck(requests[i].Object, err) {
			return err
		}
		return nil
	})
	if ended != nil {
		return ended
	}
	for i, req := range requests {
		p.noteDryRun(req, outcomes[i])
		if err := p.judge(ctx, req, outcomes[i]); err != nil {
			return err
		}
	}
	return nil
}

func (p *Preflight) judge(ctx context.Context, req apply.Request, outcome dryRun) error {
	if notify := p.OnExisting; notify != nil && req.Item.Role == core.RoleObject && outcome.existed {
		p.OnExisting = nil
		if err := notify(ctx); err != nil {
			return err
		}
	}
	err := outcome.err
	if req.Item.Role == core.RoleCRD && core.HasReason(err, core.ReasonConflict) {
		return nil // another release has this CRD in its templates, and keeps it up to date
	}
	if req.Item.GroupKind() == core.KindCRD && req.Item.Digest != req.Object.Digest() {
		kind, definition := manifest.DefinitionOf(req.Object.Unstructured)
		p.redefined[kind] = definition
		if err == nil {
			err = p.checkCustomResources(ctx, req.Object)
		}
	}
	return p.classify(req.Object, err)
}

// checkHooks checks that each hook can be created. A hook that holds data is updated and not replaced, so its
// update is checked too.
func (p *Preflight) checkHooks(ctx context.Context) error {
	for _, phase := range core.Phases(p.Action, p.Writer.Spec.Policy) {
		for _, hook := range p.Revision.HooksIn(p.Action, phase, p.Writer.Spec.Policy.Test) {
			req := p.request(hook.Object, core.RoleHook)
			err := p.Writer.DryRunHook(ctx, req)
			replaced := req.Item.Name == "" || hook.Describe().DeletedOn(core.BeforeHookCreation, p.Action)
			if err == nil && req.Item.HoldsData() && !replaced {
				_, err = p.Writer.Apply(ctx, req)
			}
			if cluster.IsNotServed(err) {
				continue // the release's own workloads may serve the kind by the time the hook runs
			}
			if err := p.classify(hook.Object, err); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Preflight) checkPrunes(ctx context.Context) error {
	policy := p.Writer.Spec.Policy
	if len(p.Revision.Objects)+len(p.Revision.Hooks) == 0 && policy.Validation.RequireObjects {
		p.refuse(core.Problemf(core.ReasonRenderFailed, "the source has no object; add one"))
		return nil
	}
	live := p.Writer.Ledger.LiveItems()
	hasObjects := len(live) > 0 ||
		slices.ContainsFunc(p.Inherited, func(item core.Item) bool { return item.Role == core.RoleObject })
	if len(p.Revision.Objects) == 0 && hasObjects && !policy.Validation.AllowEmpty && p.Action != core.Rollback {
		p.refuse(core.Problemf(core.ReasonRefused,
			"the new revision has no objects, so it would remove them all; if that is meant, %s",
			p.Writer.Spec.Wording.Fix(core.CodeNoObjects)))
		return nil
	}
	var leaving []core.Item
	for _, item := range live {
		if _, stays := p.Revision.Object(item.Key); !stays {
			leaving = append(leaving, *item)
		}
	}
	p.forbidden = cmp.Or(p.forbidden, p.Writer.InOrder(leaving, func(i int) error {
		if _, err := p.Writer.Prune(ctx, &leaving[i], true); apply.IsRBACDenied(err) {
			return err
		}
		return nil
	}))
	return nil
}
