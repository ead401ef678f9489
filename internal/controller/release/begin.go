package release

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	helm "helm.sh/helm/v4/pkg/release/v1"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/cluster"
	"windvane.dev/windvane/internal/history"
	"windvane.dev/windvane/internal/release"
	"windvane.dev/windvane/internal/rollout"
)

// begin starts the revision that the situation calls for, if any. It returns
// what is to be done with the newest revision then: keep it going, or hold.
func (p *pass) begin(ctx context.Context, s release.Situation) (release.Step, error) {
	step, o := release.Next(s), &p.outcome
	if o.invalid != nil {
		step = s.Fallback()
	}
	p.alarm.Set(step.Until)
	if steering := p.intent.Steering; steering.Suspended(s.Now) {
		p.alarm.Set(steering.SuspendUntil)
	}
	if step.Do == release.DoKeep || step.Do == release.DoHold || step.Do == release.DoRollback {
		p.dropTask()
	}
	if o.blocker = step.Problem; step.Do == release.DoKeep || step.Do == release.DoHold {
		p.ledger.Plan = nil
		return step, nil
	}

	var err error
	if o.blocker, err = p.tryStep(ctx, &p.beginning, s, step); o.blocker == nil || err != nil {
		return release.Step{Do: release.DoKeep}, err
	}
	if step.Do == release.DoRecheck && o.blocker.IsWait() {
		o.blocker = nil // most rechecks find nothing, and the release is as ready as it was
	}
	fallback := s.Fallback()
	if fallback.Do != release.DoRollback {
		return fallback, nil
	}
	// A newer revision that is about to begin supersedes the failed one, with no rollback in between.
	if step.Do != release.DoRollback && (o.blocker == nil || o.blocker.Reason != release.ReasonProgressing) {
		_, err = p.tryStep(ctx, &p.undoing, s, fallback)
	}
	return release.Step{Do: release.DoKeep}, err
}

// stepCircumstances are what makes a revision that was refused worth another attempt at once.
type stepCircumstances struct {
	do     release.Verb
	inputs release.Inputs
	head   release.Head
	apis   *cluster.APIs
	client *cluster.Client
}

func (p *pass) tryStep(ctx context.Context, retry *release.Backoff, s release.Situation, step release.Step) (*release.Problem, error) {
	circumstances := stepCircumstances{do: step.Do, head: s.Head, apis: p.run.Client.APIs(), client: p.run.Client}
	if step.Do == release.DoRollback {
		return p.attempt(ctx, retry, circumstances, func(ctx context.Context) error { return p.rollBack(ctx, s, step) })
	}
	if problem := p.settle(); problem != nil {
		return problem, nil
	}
	// Taking over writes nothing but marks, so it does not wait for dependencies; an upgrade that it turns into does.
	if step.Do == release.DoRevise {
		if problem := p.awaitDependencies(ctx); problem != nil {
			return problem, nil
		}
	}
	circumstances.inputs = *s.Want
	return p.attempt(ctx, retry, circumstances, func(ctx context.Context) error {
		err := p.revise(ctx, s, step)
		if problem := release.AsProblem(err, release.ReasonApplyFailed); problem == nil || !problem.IsWait() {
			p.dropTask()
		}
		return err
	})
}

// rollBack begins a revision that is a copy of an older one.
func (p *pass) rollBack(ctx context.Context, s release.Situation, step release.Step) error {
	record, err := p.run.Record(ctx, step.Target)
	if errors.Is(err, history.ErrMissing) || errors.Is(err, history.ErrDamaged) || errors.Is(err, rollout.ErrForeign) {
		return p.refuseRollback(step.Target)
	} else if err != nil {
		return err
	}
	revision, err := p.run.Parse(record)
	if err != nil {
		return err
	}
	target := *p.ledger.Revision(step.Target)
	record.Revision = p.run.NextNumber()
	record.Info = helm.Info{FirstDeployed: record.Info.FirstDeployed, Notes: record.Info.Notes, RollbackRevision: step.Target}
	for _, hook := range record.Hooks {
		hook.LastRun = helm.HookExecution{}
	}
	plan := release.Plan{
		Revision: release.Revision{Inputs: target.Inputs, Chart: target.Chart, Cause: step.Why},
		Rollout:  release.Rollout{Action: release.Rollback, Target: step.Target, Undoes: step.Undoes},
		// Lifting a pin upgrades only if the resource then asks for something else than this.
		Attempted: target.Inputs,
		Force:     p.ledger.Force,
		APIs:      p.ledger.APIs,
	}
	if step.Undoes != nil {
		plan.Attempted, plan.Declared = p.ledger.Attempted, p.ledger.Declared
	}
	return p.beginDraft(ctx, s, &rollout.Draft{Plan: plan, Record: record, Revision: revision})
}

func (p *pass) refuseRollback(target int) error {
	var usable []string
	for _, known := range p.ledger.Revisions {
		if known.Number != target && p.run.History.Entry(known.Number).Revision != 0 {
			usable = append(usable, strconv.Itoa(known.Number))
		}
	}
	why, fix := "there is no such record", "remove the annotation "+v1.AnnotationRollbackTo
	if p.run.History.Entry(target).Revision != 0 {
		why = "its record is not one that Windvane wrote or confirmed, so it is not applied"
	}
	if len(usable) > 0 {
		fix = fmt.Sprintf("choose one of %s, or %s", strings.Join(usable, ", "), fix)
	}
	if p.intent.Steering.Pin == 0 {
		fix = "correct the spec"
	}
	return release.Problemf(release.ReasonRollbackRefused, "cannot roll back to revision %d: %s; %s", target, why, fix)
}

// beginDraft records a draft. What someone else's revisions made is pruned with the rest.
func (p *pass) beginDraft(ctx context.Context, s release.Situation, draft *rollout.Draft) error {
	p.outcome.draft = draft.Revision
	if p.unlisted != nil {
		return p.unlisted
	}
	if draft.Foreign = s.Foreign(); draft.Foreign {
		var err error
		if draft.Inherited, err = p.run.ForeignObjects(ctx); err != nil {
			return err
		}
	}
	if err := p.run.Begin(ctx, draft); err != nil {
		if release.HasReason(err, release.ReasonProgressing) {
			p.alarm.Set(s.Now.Add(release.Patience(0)))
		}
		return err
	}
	newest := p.ledger.Newest()
	p.log.Info("Revision began", "action", string(draft.Plan.Rollout.Action), "revision", newest.Number,
		"chart", newest.Chart.String(), "cause", newest.Cause)
	return nil
}
