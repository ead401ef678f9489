package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	helm "helm.sh/helm/v4/pkg/release/v1"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/execute/actions"
	"windvane.dev/windvane/internal/inputs/values"
	"windvane.dev/windvane/internal/kube/manifest"
	"windvane.dev/windvane/internal/store/history"
)

// readHead returns the newest record, or nil if there is none or it is damaged.
func readHead(ctx context.Context, r *Run) (*history.Record, error) {
	if r.state.History.Head.Revision == 0 {
		return nil, nil
	}
	head, err := r.target.Records.Store.Get(ctx, r.state.History.Head.Revision)
	if errors.Is(err, history.ErrDamaged) {
		return nil, nil
	}
	return head, err
}

// keepDraft keeps a draft for the operations that follow, and describes it. Fresh is nil for a rollback.
func keepDraft(r *Run, draft *actions.Draft, fresh *rendered) core.Draft {
	r.target.Draft = draft
	r.target.Records.NoteSecretFields(draft.Revision, draft.Record.Trace)
	described := core.Draft{
		Revision: draft.Record.Revision, Digest: draft.Record.Digest(), ResourceVersion: draft.Record.ResourceVersion,
		Objects: actions.Refs(draft.Revision.Objects), CRDs: actions.Refs(draft.Revision.CRDs),
		Children: map[core.Key]*core.Spec{},
	}
	for i, object := range draft.Revision.Objects {
		if child := childSpec(r, object.Unstructured); child != nil {
			described.Children[described.Objects[i].Key] = child
		}
	}
	if fresh != nil {
		described.Chart = core.Chart{Name: fresh.Name, Version: fresh.Version, AppVersion: fresh.AppVersion}
		described.APIs = fresh.asked
	}
	return described
}

func renderDraft(ctx context.Context, r *Run, op core.Render) (core.Draft, error) {
	r.target.Draft = nil
	head, err := readHead(ctx, r)
	if err != nil {
		return core.Draft{}, err
	}
	var base *history.Record
	if op.Action == core.Upgrade && r.spec.Values.Reuse {
		if base, err = reuseBase(ctx, r.target.Records.Store, head); err != nil {
			return core.Draft{}, err
		}
	}
	key := renderKey{
		revision: op.Revision, upgrade: op.Action == core.Upgrade, twice: r.release.renderer.twice, keepKeys: true,
		keepRandom: op.KeepRandom && r.inputs.artifact.Format == core.FormatHelm,
	}
	fresh, err := renderFor(ctx, r, key, base)
	if err == nil {
		err = keepUnknownFields(ctx, r, head, fresh)
	}
	if err != nil {
		return core.Draft{}, err
	}
	record := recordOf(fresh)
	record.Name, record.Namespace = r.spec.Release.Name, r.spec.Release.Namespace
	record.Revision, record.Choice = op.Revision, op.Choice
	draft := keepDraft(r, &actions.Draft{Record: record, Revision: fresh.revision, SecondRender: fresh.again}, fresh)
	draft.Warnings = inputWarnings(r)
	for _, warning := range fresh.Warnings {
		draft.Warnings = append(draft.Warnings, r.Mask(warning))
	}
	if head != nil {
		record.Info.FirstDeployed = head.Info.FirstDeployed
		if op.ListChanges {
			draft.ChangedValues = changedValues(r, head, fresh.values)
		}
	}
	return draft, nil
}

// reuseBase returns the record whose values and defaults an upgrade builds on. As for Helm, that is the deployed one
// if there is one: taking a bad value out of the spec must repair the release.
func reuseBase(ctx context.Context, store *history.Store, head *history.Record) (*history.Record, error) {
	for _, entry := range slices.Backward(store.Entries()) {
		if entry.Status != common.StatusDeployed {
			continue
		}
		if record, err := store.Get(ctx, entry.Revision); !errors.Is(err, history.ErrDamaged) {
			return record, err
		}
	}
	return head, nil
}

// changedValues lists the paths at which values differ from a record's, masked.
func changedValues(r *Run, record *history.Record, now map[string]any) []string {
	paths, mask := r.secretInputs().Changed(record.Secrecy(nil), now), r.mask()
	for i, path := range paths {
		paths[i] = mask("", path)
	}
	return paths
}

func readLostValues(ctx context.Context, r *Run, _ core.ReadLostValues) ([]string, error) {
	head, err := readHead(ctx, r)
	if head == nil {
		return nil, err
	}
	merged, err := mergeValues(r)
	if err != nil {
		return nil, cmp.Or(r.inputs.decrypted.failure(), err)
	}
	return changedValues(r, head, values.Intersect(head.Values, merged)), nil
}

func copyRevision(ctx context.Context, r *Run, op core.CopyRevision) (core.Draft, error) {
	record, err := r.target.Records.Trusted(ctx, op.Target)
	if actions.IsUnusable(err) {
		return core.Draft{}, nil
	} else if err != nil {
		return core.Draft{}, err
	}
	revision, err := r.target.Records.Parse(record)
	if err != nil {
		return core.Draft{}, err
	}
	revision.Strip(r.ledger.Revision(op.Target).ForeignMarks)
	record.Revision = op.Revision
	record.Info = helm.Info{
		FirstDeployed: record.Info.FirstDeployed, Notes: record.Info.Notes, RollbackRevision: op.Target,
	}
	for _, hook := range record.Hooks {
		hook.LastRun = helm.HookExecution{}
	}
	return keepDraft(r, &actions.Draft{Record: record, Revision: revision}, nil), nil
}

func preflight(ctx context.Context, r *Run, _ core.Preflight) (missingNamespace bool, _ error) {
	began, proposal := time.Now(), r.state.Proposal
	if err := manifest.Unique(r.target.Draft.Revision.Objects); err != nil ||
		proposal.Plan.Rollout.Action == core.Takeover {
		return false, err
	}
	check := actions.NewPreflight(r.target, proposal)
	err := check.Check(ctx)
	if err == nil {
		r.timed("preflight", time.Since(began))
	}
	return check.MissingNamespace, err
}

// summarize does not put a revision that would be refused before those who approve.
func summarize(ctx context.Context, r *Run, _ core.Summarize) (string, error) {
	proposal := r.state.Proposal
	if proposal.Plan.Rollout.Action == core.Takeover {
		return fmt.Sprintf("revision %d is taken over as its record has it", proposal.Draft.Revision), nil
	}
	forecast, changes := newForecast(ctx, r), newChanges(r, proposal.Plan.Rollout.Action)
	if err := forecast.Check(ctx); err != nil {
		return "", err
	}
	err := forecast.AddChanges(ctx, changes)
	return changes.Summary(), err
}
