package driver

import (
	"context"
	"slices"
	"time"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/inputs/source"
	"windvane.dev/windvane/internal/kube/cluster"
)

// Fetch resolves sources for an owner that is no release, and waits for all of them. Read returns the data of the
// Secrets that they name. The reader is the owner's account, or nil if there is no cluster.
func (s *Standalone) Fetch(
	ctx context.Context, owner core.Owner, reader *cluster.Client, sources []core.Source,
	read func(core.Key) (map[string][]byte, error),
) []source.State {
	_, woken, done := s.Open(owner)
	defer done()
	manager := s.Driver.config.Sources
	ask := func(wanted core.Source) (source.Request, error) {
		request, err := manager.NewRequest(wanted, owner.Namespace, read)
		return request.As(reader), err
	}
	for {
		states := manager.FollowEach(owner, sources, ask)
		pending := slices.ContainsFunc(states, func(state source.State) bool { return state.Pending })
		if !pending || Sleep(ctx, woken, time.Time{}) != nil {
			return states
		}
	}
}
