package rollout

import (
	"context"
	"errors"
	"iter"
	"slices"

	"windvane.dev/windvane/internal/history"
	"windvane.dev/windvane/internal/manifest"
	"windvane.dev/windvane/internal/release"
)

// Versions yields an object as each revision has it, newest first. It passes over records that are gone or not ours.
func (r *Run) Versions(ctx context.Context, key release.Key) iter.Seq2[manifest.Object, error] {
	return func(yield func(manifest.Object, error) bool) {
		for _, known := range slices.Backward(r.Ledger.Revisions) {
			revision, err := r.Load(ctx, known.Number)
			if errors.Is(err, history.ErrMissing) || errors.Is(err, ErrForeign) || errors.Is(err, history.ErrDamaged) {
				continue
			}
			if object, has := revision.Object(key); (has || err != nil) && !yield(object, err) {
				return
			}
		}
	}
}
