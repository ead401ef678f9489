package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/panics"
	"windvane.dev/windvane/internal/inputs/source/remote"
)

const fetchTimeout = 10 * time.Minute

func withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the fetch took longer than %s", timeout))
}

// target is one artifact and the owners that follow it.
type target struct {
	key       key
	feed      *feed
	request   Request
	followers map[*follower]bool

	// cancel is set while a fetch runs.
	cancel context.CancelFunc
	// last is the latest successful result. The next fetch reuses it if the source resolves to the same ID.
	last result
	// rebuild makes the next fetch build the artifact even if the ID is the same.
	rebuild bool
	backoff backoff
}

// due says whether t takes part in a round. Only a new, changed or synced request overrules Retry-After.
func (t *target) due(now time.Time) bool {
	if !now.Before(t.backoff.notBefore) {
		return true
	}
	for f := range t.followers {
		if f.state.Pending {
			return true
		}
	}
	return false
}

type result struct {
	id       string
	artifact *core.Artifact
	// head is set after a failure too.
	head core.GitHead
}

// startTarget fetches t for its feed's current round.
func (m *Manager) startTarget(t *target) {
	if t.rebuild {
		t.rebuild, t.last.id = false, "" // it stays empty until a fetch succeeds
	}
	round, since, last := t.feed.round, t.feed.began, t.last
	var longest time.Duration
	for f := range t.followers {
		longest = max(longest, f.request.timeout())
	}
	ctx, cancel := withTimeout(m.ctx, longest)
	t.cancel = cancel
	m.workers.Go(func() {
		next, err := m.fetchSafely(ctx, t.request, since, last)
		cancel()
		for _, owner := range m.finish(t, round, since, next, err) {
			m.wake(owner)
		}
	})
}

// fetchSafely is fetch, but turns a panic into an error, so that one tenant's input cannot crash the operator.
func (m *Manager) fetchSafely(ctx context.Context, req Request, since time.Time, last result) (next result, err error) {
	if panics.Catch(m.log, "Fetching a source", func() error {
		next, err = m.fetch(ctx, req, since, last)
		return nil
	}) != nil {
		err = errors.New("its content could not be read, because of a bug in Windvane")
	}
	if err == nil {
		return next, nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx) // report the timeout, not the step that it interrupted
	}
	field, _ := req.location()
	return next, field.Mark(err)
}

// finish records the result of a round, and returns the owners whose state has changed.
func (m *Manager) finish(t *target, round int, began time.Time, next result, err error) (changed []core.Owner) {
	m.mu.Lock()
	defer m.mu.Unlock()
	t.cancel = nil
	if m.ctx.Err() != nil || len(t.followers) == 0 {
		return nil
	}

	untrusted := err != nil && core.AsProblem(err, "").Reason == core.ReasonVerificationFailed
	if err == nil {
		switch last := t.last.artifact; {
		case last == nil || next.artifact.Content != last.Content: // Otherwise it has the last one's archive already.
			next.artifact = m.deduplicate(next.artifact)
		case reflect.DeepEqual(next.artifact, last):
			next.artifact = last // Another pointer would wake the followers.
		}
		t.last, t.backoff = next, backoff{}
	} else {
		if untrusted {
			t.last = result{}
		}
		t.backoff = t.backoff.failed(time.Now(), t.feed.interval(), remote.RetryAt(err))
		if retry := t.backoff.retry; !retry.IsZero() && retry.Before(t.feed.due) {
			m.schedule(t.feed)
		}
	}

	for f := range t.followers {
		if round <= f.after {
			if untrusted {
				f.state.Artifact = nil
			}
			continue
		}
		state := State{Artifact: next.artifact, Err: f.request.Source.Wording.Explain(err), PolledAt: began}
		state.Head = next.head
		if err != nil {
			state.NextAttempt, state.PolledAt = t.backoff.next(t.feed.due), f.state.PolledAt
		}
		if err != nil && !untrusted {
			state.Artifact = f.state.Artifact
		}
		if f.wakesFor(state) {
			changed = append(changed, f.owner)
		}
		f.state = state
	}
	if round < t.feed.round && t.due(time.Now()) {
		m.startTarget(t)
	}
	return changed
}

// wakesFor says whether a new state is news to the follower, or is the poll that it has been waiting for.
func (f *follower) wakesFor(state State) bool {
	awaited := f.state.Pending || (state.Err == nil && f.state.PolledAt.Before(f.request.PollAfter))
	moved := state.Artifact != f.state.Artifact || state.Head != f.state.Head
	return awaited || moved || fmt.Sprint(state.Err) != fmt.Sprint(f.state.Err)
}

// deduplicate saves memory. It returns an equal artifact if some target has one, or else a, sharing its archive with a
// target that has the same bytes.
func (m *Manager) deduplicate(a *core.Artifact) *core.Artifact {
	for _, f := range m.feeds {
		for _, t := range f.targets {
			held := t.last.artifact
			if held == nil || !bytes.Equal(held.Archive, a.Archive) {
				continue
			}
			a.Archive = held.Archive
			if reflect.DeepEqual(held, a) {
				return held
			}
		}
	}
	return a
}
