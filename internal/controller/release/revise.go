package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/release/common"
	helm "helm.sh/helm/v4/pkg/release/v1"

	"windvane.dev/windvane/internal/history"
	"windvane.dev/windvane/internal/plan"
	"windvane.dev/windvane/internal/release"
	"windvane.dev/windvane/internal/rollout"
	"windvane.dev/windvane/internal/values"
)

// revise renders the wanted inputs, and begins a revision unless the step finds that none is needed.
func (p *pass) revise(ctx context.Context, s release.Situation, step release.Step) error {
	var head *history.Record
	if s.Head.Revision != 0 {
		var err error
		if head, err = p.run.History.Get(ctx, s.Head.Revision); err != nil && !errors.Is(err, history.ErrDamaged) {
			return err
		}
	}
	if compared := (comparison{*s.Want, s.Head.Revision, p.run.Client.APIs()}); step.Do != release.DoRevise {
		if head != nil && p.differs != compared {
			if same, err := p.compare(ctx, s, step, head); same || err != nil {
				return err
			}
			p.differs = compared
		}
		if problem := p.awaitDependencies(ctx); problem != nil {
			return problem
		}
	}

	action := release.Install
	if established, err := p.established(ctx, s); err != nil {
		return err
	} else if established {
		action = release.Upgrade
	}
	fresh, err := p.render(renderKey{revision: p.run.NextNumber(), upgrade: action == release.Upgrade})
	if err != nil {
		return err
	}
	if err := p.mayTakeOver(head, fresh); err != nil {
		return err
	}
	record := &history.Record{
		Name: p.intent.Release.Name, Namespace: p.intent.Release.Namespace, Revision: p.run.NextNumber(),
		Info: helm.Info{Notes: fresh.Notes}, Chart: fresh.Chart, Values: fresh.values, Manifest: fresh.Manifest, Hooks: fresh.Hooks,
	}
	if head != nil {
		record.Info.FirstDeployed = head.Info.FirstDeployed
	}
	planned := p.plan(action, fresh)
	planned.Revision.Cause = p.redact(p.cause(step, planned.Revision, head, fresh.values))
	return p.beginDraft(ctx, s, &rollout.Draft{Plan: planned, Record: record, Revision: fresh.revision})
}

// plan describes a revision made from the wanted inputs.
func (p *pass) plan(action release.Action, fresh *rendered) release.Plan {
	artifact, inputs := p.wanted.source.Artifact, *p.wanted.inputs
	force := p.intent.Steering.Force
	if force == "" {
		force = p.ledger.Force
	}
	return release.Plan{
		Revision: release.Revision{Inputs: inputs, Chart: release.Chart{
			Name: fresh.Name, Version: fresh.Version, AppVersion: fresh.AppVersion, Digest: artifact.Digest, Commit: artifact.Commit,
		}},
		Rollout:   release.Rollout{Action: action},
		Attempted: inputs,
		Declared:  p.wanted.declared,
		Force:     force,
		APIs:      fresh.asked,
	}
}

// compare renders the inputs as the head's revision, and settles for the head if it is what they give.
func (p *pass) compare(ctx context.Context, s release.Situation, step release.Step, head *history.Record) (same bool, err error) {
	origin := head.Revision
	_, _ = fmt.Sscanf(head.Info.Description, "Rollback to %d", &origin) // any other description leaves it
	installed := origin == 1 || strings.HasPrefix(head.Info.Description, "Install")
	fresh, err := p.render(renderKey{revision: origin, upgrade: !installed, twice: true})
	if err != nil {
		return false, err
	}
	if err := p.mayTakeOver(head, fresh); err != nil {
		return false, err
	}
	stored, unreadable := p.run.Parse(head)
	switch {
	case unreadable != nil:
		return false, nil
	case step.Do == release.DoRecheck:
		if same = plan.SameObjects(stored, fresh.revision, fresh.again); same {
			p.ledger.APIs = fresh.asked
		}
		return same, nil
	case head.ChartInfo().Version != fresh.Version || values.Digest(head.Values) != values.Digest(fresh.values) ||
		head.Name != p.intent.Release.Name || !plan.Confirms(stored, fresh.revision, fresh.again):
		return false, nil
	}
	planned := p.plan(release.Takeover, fresh)
	planned.Revision.Cause = "taken over"
	return true, p.beginDraft(ctx, s, &rollout.Draft{Plan: planned, Record: head, Revision: stored})
}

// mayTakeOver refuses a Helm release that only has the same name.
func (p *pass) mayTakeOver(head *history.Record, fresh *rendered) error {
	if head == nil || p.ledger.Rollout != nil || head.Info.Status == common.StatusUninstalled {
		return nil
	}
	if chart := head.ChartInfo().Name; chart != fresh.Name || head.Namespace != p.intent.Release.Namespace {
		return release.Problemf(release.ReasonConflict, "the Helm release %s/%s exists, and is of the chart %s in the namespace %s; "+
			"choose another release name, or uninstall it", p.intent.Release.StorageNamespace, p.intent.Release.Name, chart, head.Namespace)
	}
	return nil
}

// established says whether a good revision is in place, so that the next is an upgrade.
func (p *pass) established(ctx context.Context, s release.Situation) (bool, error) {
	records := p.run.History
	switch {
	case !s.Foreign():
		return p.ledger.Established, nil
	case records.Head().Status == common.StatusUninstalled:
		return false, nil
	case s.Head.Revision != 0:
		return p.ledger.Established || slices.ContainsFunc(records.Entries(), func(e history.Entry) bool {
			return e.Status == common.StatusDeployed
		}), nil
	}
	// The records are gone. Either the release was uninstalled, or only its history was lost.
	for _, item := range p.ledger.LiveItems() {
		if item.Outcome == nil {
			if live, err := p.run.Client.Get(ctx, item.Ref); live == nil {
				return false, err
			}
		}
	}
	return p.ledger.Established && p.ledger.Live != 0, nil
}

// cause says why a revision is made: a new chart, which values, other patches.
func (p *pass) cause(step release.Step, next release.Revision, head *history.Record, merged map[string]any) string {
	if step.Do == release.DoConfirm && head != nil {
		if was := head.ChartInfo(); was.Version != next.Chart.Version {
			step.Why += ": its chart is " + was.String()
		} else if changed := values.Changed(head.Values, merged); len(changed) > 0 {
			step.Why += " in the values " + release.List(changed, ", ", 5)
		}
	}
	if step.Why != "" {
		return step.Why
	}
	var causes []string
	switch last := p.ledger.Newest(); {
	case last.Inputs.Content == next.Inputs.Content:
	case last.Chart.Commit != next.Chart.Commit && next.Chart.Commit != "":
		causes = append(causes, fmt.Sprintf("commit %.12s", next.Chart.Commit))
	case last.Chart.String() != next.Chart.String():
		causes = append(causes, fmt.Sprintf("chart %s, was %s", next.Chart, strings.TrimPrefix(last.Chart.String(), next.Chart.Name+" ")))
	default:
		causes = append(causes, "the source's content changed")
	}
	if head != nil {
		if changed := values.Changed(head.Values, merged); len(changed) > 0 {
			causes = append(causes, "values changed: "+release.List(changed, ", ", 5))
		}
	}
	if p.ledger.Newest().Inputs.Patches != next.Inputs.Patches {
		causes = append(causes, "patches changed")
	}
	return strings.Join(causes, "; ")
}
