package release

import (
	"context"
	"fmt"

	"windvane.dev/windvane/internal/release"
	"windvane.dev/windvane/internal/rollout"
)

// Approvals knows who has approved what. It must wake a release when that changes.
type Approvals interface {
	// Approver is empty unless the owner's plan with this id was approved.
	Approver(ctx context.Context, owner release.Owner, id string) (string, error)
}

// approval returns the id of the next revision's plan, and who has approved it. The id is empty if none is needed.
func (p *pass) approval(ctx context.Context, s release.Situation) (id, approver string, err error) {
	if !p.intent.Policy.Approval {
		return "", "", nil
	}
	if id = s.PlanID(); p.Approvals != nil {
		approver, err = p.Approvals.Approver(ctx, p.intent.Owner, id)
	}
	return id, approver, err
}

// awaitApproval holds a plan whose summary is known already, so that waiting costs no render.
func (p *pass) awaitApproval(ctx context.Context, s release.Situation) error {
	id, approver, err := p.approval(ctx, s)
	if id == "" || approver != "" || err != nil || p.dry != nil {
		return err
	}
	if held := p.dialect.ReadStatus(p.resource).Plan; held.ID == id {
		p.outcome.plan = held
		return held.Awaited(p.intent.Owner)
	}
	return nil
}

// requireApproval lets an approved draft pass, and sums any other up for those who are to approve it.
// One that would be refused is not put before them. A takeover needs approval too, since
// anyone who may write Helm's records could otherwise forge one, and have healing apply it.
func (p *pass) requireApproval(ctx context.Context, s release.Situation, draft *rollout.Draft) error {
	if draft.Plan.Rollout.Action == release.Rollback {
		return nil
	}
	id, approver, err := p.approval(ctx, s)
	if id == "" || err != nil {
		return err
	} else if approver != "" {
		draft.Plan.Revision.Cause += "; approved by " + approver
		return nil
	}
	summary := fmt.Sprintf("revision %d is taken over as its record has it", draft.Record.Revision)
	if action := draft.Plan.Rollout.Action; action != release.Takeover {
		forecast, changes := p.forecast(ctx, s, draft), p.changes(action)
		if err := new(forecast.Preflight).Check(ctx); err != nil {
			return err
		}
		if err := forecast.Fill(ctx, changes); err != nil {
			return err
		}
		summary = changes.Summary()
	}
	p.outcome.plan = release.HeldPlan{ID: id, Summary: summary}
	p.dropTask()
	return p.outcome.plan.Awaited(p.intent.Owner)
}
