package driver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/execute/plan"
	"windvane.dev/windvane/internal/inputs/secrecy"
	"windvane.dev/windvane/internal/kube/manifest"
	"windvane.dev/windvane/internal/store/history"
)

// Revision is one of Helm's records, with no secret in it. Its JSON form is public.
type Revision struct {
	Number  int        `json:"revision"`
	Status  string     `json:"status"`
	Chart   core.Chart `json:"chart"`
	Updated time.Time  `json:"updated,omitzero"`
	// Description says why it was made, or how it failed.
	Description string `json:"description"`
	// Values are the user's.
	Values map[string]any `json:"values,omitempty"`
}

// History returns a release's revisions, oldest first.
func (s *Standalone) History(ctx context.Context, q Question) (revisions []Revision, err error) {
	q.ofRecords = true
	_, err = s.inspect(ctx, q, func(r *Run) error {
		if err := openHistory(ctx, r); err != nil {
			return err
		}
		revisions = []Revision{}
		in := r.secretInputs()
		var previous *secrecy.Revision // a description tells what has changed since
		for _, entry := range r.target.Records.Store.Entries() {
			revision := Revision{
				Number: entry.Revision, Status: entry.Status.String(), Description: history.ErrDamaged.Error(),
			}
			record, objects, err := r.target.Records.Read(ctx, entry.Revision)
			if err == nil {
				secrets := in.Read(record.Secrecy(objects))
				revision.Chart, revision.Updated = record.ChartInfo(), record.Info.LastDeployed
				revision.Description = in.Filter(secrets, previous).Text(record.Info.Description)
				revision.Values = in.Values(secrets)
				previous = secrets.Brief()
			} else if !errors.Is(err, history.ErrDamaged) {
				return err
			}
			if known := r.ledger.Revision(entry.Revision); known != nil && record != nil &&
				known.Digest == record.Digest() {
				revision.Chart = known.Chart
			}
			revisions = append(revisions, revision)
		}
		return nil
	})
	return revisions, err
}

// Compare says how two revisions differ. Zero for to means the newest, and for from the one before to.
func (s *Standalone) Compare(ctx context.Context, q Question, from, to int) (changes *plan.Changes, err error) {
	q.ofRecords = true
	_, err = s.inspect(ctx, q, func(r *Run) error {
		if err := openHistory(ctx, r); err != nil {
			return err
		}
		if to == 0 {
			to = r.target.Records.Store.Head().Revision
		}
		if from == 0 {
			from = to - 1
		}
		changes = newChanges(r, plan.Comparison)
		var objects [2]*manifest.Revision
		for i, side := range []*plan.Side{&changes.From, &changes.To} {
			side.Revision = []int{from, to}[i]
			record, revision, err := r.target.Records.Read(ctx, side.Revision)
			switch {
			case errors.Is(err, history.ErrMissing):
				return core.Problemf(core.ReasonRefused,
					"there is no revision %d; `windvane history` lists those there are", side.Revision)
			case err != nil:
				return err
			case revision == nil:
				return fmt.Errorf("the manifest of revision %d cannot be parsed", side.Revision)
			}
			side.Chart, objects[i] = record.ChartInfo(), revision
		}
		changes.Objects = plan.Mask{Filter: r.filter()}.Compare(objects[0], objects[1])
		return nil
	})
	return changes, err
}

func openHistory(ctx context.Context, r *Run) error {
	if err := openRecords(ctx, r); err != nil {
		return err
	}
	if err := readValueRefs(ctx, r); err != nil {
		return err
	}
	return r.target.Records.Store.List(ctx)
}
