package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/apply"
	"windvane.dev/windvane/internal/event"
	"windvane.dev/windvane/internal/ledger"
	"windvane.dev/windvane/internal/release"
)

// uninstall is the pass over a deleted resource. It lets the resource go when
// the release is gone, and also when that proves impossible.
func (p *pass) uninstall(ctx context.Context) error {
	if p.uninstalled || !p.held() {
		return p.setFinalizer(ctx, false)
	}
	if p.deletions.of(p.intent.Owner).uid != p.intent.UID {
		return nil // the watch has yet to tell how it was deleted, and will wake it
	}
	if p.intent.Enact(release.Uninstall); p.deleted.IsZero() {
		p.deleted = time.Now()
		p.dropTask()
		p.Sources.Forget(p.intent.Owner)
	}
	problem, err := p.remove(ctx)
	if errors.Is(err, ledger.ErrStale) || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	} else if err != nil {
		problem = p.Explain(ctx, err, nil)
		p.alarm.Set(time.Now().Add(release.Patience(time.Since(p.deleted))))
	}
	deadline := p.deleted.Add(p.intent.Policy.DeletionTimeout)
	switch {
	case problem == nil:
	case !time.Now().Before(deadline):
		p.abandon(ctx, problem, fmt.Sprintf("after %s", p.intent.Policy.DeletionTimeout))
	case p.lostAccess(problem) && p.namespaceIsGoing(ctx):
		p.abandon(ctx, problem, "because its namespace is being deleted")
	default:
		p.alarm.Set(deadline)
		if p.outcome.Failure = problem; p.ledger != nil && p.ledger.Claimed() {
			if err := p.ledger.Save(ctx); err != nil {
				return err
			}
		}
		return p.publish(ctx, p.compose())
	}
	if p.ledger != nil {
		if err := p.ledger.Delete(ctx); err != nil {
			return err
		}
	}
	p.uninstalled = true
	if slices.ContainsFunc(p.resource.GetFinalizers(), func(finalizer string) bool { return !p.intent.Holds(finalizer) }) && problem == nil {
		p.outcome.Failure = release.Problemf(release.ReasonUninstalling, "nothing is left to uninstall; other finalizers hold this resource")
		if err := p.publish(ctx, p.compose()); err != nil {
			return err
		}
	}
	return p.setFinalizer(ctx, false)
}

// remove takes the uninstall as far as it goes, and returns what holds it up.
func (p *pass) remove(ctx context.Context) (*release.Problem, error) {
	if p.unreadable != nil {
		// Not even its account is known, so nothing is removed. The ledger serves to give up.
		var err error
		p.ledger, err = p.ledgers.Owned(ctx, p.intent.Owner)
		if err == nil && p.intent.Policy.Deletion == release.Orphan {
			p.unhold(ctx)
			return nil, nil
		}
		return release.AsProblem(p.unreadable, release.ReasonForbidden), err
	}
	problem, err := p.openUnderBackoff(ctx)
	if err != nil {
		return nil, err
	}
	// Without a ledger, only its own status says that this resource ever had the release.
	claimed := p.ledger != nil && p.ledger.Claimed()
	if !claimed && (!p.had() || (problem != nil && problem.Reason == release.ReasonConflict)) {
		return nil, nil
	}
	deletion, err := p.deletion(ctx, claimed)
	if err != nil {
		return nil, err
	}
	if why := deletion.Spares(); why != "" {
		return nil, p.orphan(ctx, why)
	}
	if problem == nil && !p.ledger.Uninstalling() {
		problem = cmp.Or(p.awaitRivals(), p.awaitDependents())
	}
	if problem != nil {
		return problem, nil
	}
	if ours, err := p.hasRelease(ctx); !ours || err != nil {
		return nil, err
	}
	if err := p.run.BeginUninstall(ctx, false, nil); err != nil {
		return nil, err
	}
	if sync := p.intent.Steering.Sync; sync != p.ledger.Sync {
		p.ledger.Synced(sync, time.Now())
	}
	p.run.Follow(ctx)
	if problem, err := p.run.Advance(ctx); problem != nil || err != nil {
		return problem, err
	}
	p.announceUninstall()
	return nil, nil
}

// had says whether the resource's status shows it to have had a release.
func (p *pass) had() bool {
	return release.Rival{Intent: p.intent, Status: p.dialect.ReadStatus(p.resource)}.Had()
}

// deletion finds out how the resource came to be deleted. Once the uninstall has begun, only the policy can stop it.
func (p *pass) deletion(ctx context.Context, claimed bool) (d release.Deletion, err error) {
	owner, home := p.intent.Owner, p.Home.Client()
	d.Policy = p.intent.Policy.Deletion
	if d.Policy == release.Orphan || (claimed && p.ledger.Uninstalling()) {
		return d, nil
	}
	d.Orphaning, d.LedgerLost, d.OperatorNamespace = p.deletions.of(owner).orphaning, !claimed, owner.Namespace == p.Namespace
	chart := p.dialect.ReadStatus(p.resource).Chart.Name
	if claimed {
		chart = cmp.Or(chart, p.ledger.Newest().Chart.Name)
	}
	d.Inherited = slices.ContainsFunc(p.rivals(p.intent), func(r release.Rival) bool { return r.Inherits(owner, chart) })
	d.ChildrenElsewhere = claimed && slices.ContainsFunc(p.ledger.Inventory, func(item *release.Item) bool {
		return p.Dialect(item.GroupKind()) != nil && item.Namespace != owner.Namespace
	})
	if !d.Orphaning && p.run != nil {
		if d.Orphaning, err = p.run.Orphaned(ctx); err != nil {
			return d, err
		}
	}
	d.KindDeleted, err = kindDeleted(ctx, home, p.dialect.Kind())
	if err == nil && (d.OperatorNamespace || d.LedgerLost || d.ChildrenElsewhere) {
		d.NamespaceDeleted, err = p.namespaceDeleted(ctx)
	}
	return d, err
}

// orphan leaves the release in the cluster, for whoever takes it over.
func (p *pass) orphan(ctx context.Context, why string) error {
	if err := p.detach(ctx); err != nil {
		return err
	}
	if err := p.letGo(ctx); err != nil {
		return err
	}
	p.Notify(release.Event{Reason: v1.EventOrphaned, Message: fmt.Sprintf("left %s as it is: %s", p.intent.Release, why)})
	return nil
}

func (p *pass) announceUninstall() {
	message := "uninstalled " + p.ledger.Release.String()
	if kept := p.names(p.ledger.Kept); len(kept) > 0 {
		message += "; kept " + release.List(kept, ", ", 20)
	}
	p.Notify(release.Event{Reason: v1.EventUninstalled, Message: message})
}

// hasRelease says whether there is a release of this resource's to remove.
func (p *pass) hasRelease(ctx context.Context) (bool, error) {
	head, err := p.readHead(ctx)
	switch {
	case err != nil || p.ledger.Rollout != nil:
		return p.ledger.Rollout != nil, err
	case head.Revision == 0 || head.Uninstalled:
		return false, nil
	case !p.ledger.Bequeathed() && (p.ledger.Abandoned != nil || !p.had()):
		return false, nil // someone else has installed it, after ours was uninstalled or before there was one
	}
	record, err := p.run.History.Get(ctx, head.Revision)
	if err == nil {
		// A status that names no chart can only be believed.
		err = p.mayTakeOver(ctx, record, cmp.Or(p.dialect.ReadStatus(p.resource).Chart.Name, record.ChartInfo().Name))
	}
	if release.HasReason(err, release.ReasonConflict) {
		return false, nil
	}
	return err == nil, err
}

// lostAccess says whether the account, its rights or the kubeconfig are what is missing.
func (p *pass) lostAccess(problem *release.Problem) bool {
	return problem.Reason == release.ReasonForbidden || (problem.Reason == release.ReasonClusterUnavailable && p.lease == nil)
}

// namespaceIsGoing says whether what the uninstall lacks can never be created again.
func (p *pass) namespaceIsGoing(ctx context.Context) bool {
	going, _ := p.namespaceDeleted(ctx) // the next pass asks again
	return going
}

func (p *pass) namespaceDeleted(ctx context.Context) (bool, error) {
	if p.intent.Owner.Namespace == "" {
		return false, nil
	}
	going, err := beingDeleted(ctx, p.Home.Client(), release.KindNamespace, p.intent.Owner.Namespace)
	if apierrors.IsForbidden(err) {
		return false, nil
	}
	return going, err
}

// abandon gives an uninstall up, and says what it leaves.
func (p *pass) abandon(ctx context.Context, problem *release.Problem, when string) {
	if p.run != nil {
		_ = p.run.Leave(ctx) // it fails for the same cause as the uninstall, or else it helps
	}
	p.unhold(ctx)
	var left []release.Key
	if p.ledger != nil {
		for _, item := range p.ledger.Inventory {
			left = append(left, item.Key)
		}
	}
	warning := release.Event{Warning: true, Reason: v1.EventUninstallAbandoned, Message: fmt.Sprintf(
		"gave up uninstalling %s %s; left behind: %s. The cause: %s", p.intent.Owner, when,
		release.List(append(p.names(left), "Helm's records"), ", ", 50), problem.Message)}
	p.Notify(warning)
	if p.namespaceIsGoing(ctx) {
		// No event can be made in a namespace that is going.
		warning.Message = p.redact(warning.Message)
		p.Events.Publish(event.About(release.KindNamespace.WithVersion("v1"), &metav1.ObjectMeta{Name: p.intent.Owner.Namespace, Namespace: p.Namespace}, warning))
	}
}

// unhold takes our own finalizer off with the operator's rights, where the
// account has lost its own. It would otherwise hold the namespace for ever.
func (p *pass) unhold(ctx context.Context) {
	if p.ledger == nil || p.intent.Access.KubeConfig != nil {
		return
	}
	if err := p.letGoOfHeld(ctx, p.ledger); err != nil {
		p.log.Warn("A finalizer was left behind", "error", p.redact(err.Error()))
	}
}

func (e *Engine) letGoOfHeld(ctx context.Context, own *ledger.Entry) (failure error) {
	writer := apply.Writer{Client: e.Home.Client(), Intent: &release.Intent{Release: own.Release}, Ledger: own}
	for _, item := range own.Inventory {
		if item.Held {
			failure = errors.Join(failure, writer.LetGo(ctx, item))
		}
	}
	return failure
}

func (p *pass) names(keys []release.Key) []string {
	var names []string
	for _, key := range keys {
		names = append(names, key.In(p.intent.Release.Namespace))
	}
	return names
}
