package source

import (
	"time"

	"windvane.dev/windvane/internal/core"
)

// A requested round starts at once after a quiet period. While requests keep coming, the gap between rounds doubles, so
// that a burst of requests causes only a few rounds.
const (
	minGap = 25 * time.Millisecond
	maxGap = time.Second
)

// feed schedules the polling of the targets that share a URL and credentials. It polls all of them in one round, and
// the cache turns that into one request. So all releases of a git ref move to the same commit together.
type feed struct {
	key     key
	targets map[key]*target

	round int
	began time.Time
	// wanted is true if the next round was requested, and so should not wait for the polling interval.
	wanted bool
	// burst counts the rounds that were asked for in quick succession.
	burst int
	timer *time.Timer
	due   time.Time
}

func (f *feed) gap() time.Duration {
	return core.Exponential{First: minGap, Max: maxGap}.Delay(f.burst)
}

func (f *feed) stopTimer() {
	if f.timer != nil {
		f.timer.Stop()
		f.timer = nil
	}
}

// requestRound schedules a round as soon as the gap allows.
func (m *Manager) requestRound(f *feed) {
	if f.wanted {
		return
	}
	f.wanted = true
	if time.Since(f.began) > f.gap()+4*minGap {
		f.burst = 0
	}
	f.burst++
	m.schedule(f)
}

// joinRound fetches a new target as part of a round that has just begun, if a later round would give the same answer.
// One commit gives each of Flux's Kustomizations a new target, and they would otherwise ask for round after round.
func (m *Manager) joinRound(f *follower) bool {
	t, feed := f.target, f.target.feed
	if feed.round == 0 || time.Since(feed.began) > maxGap || m.ctx.Err() != nil ||
		len(t.followers) > 1 || !f.request.isFixed() {
		return false
	}
	f.after, f.state.Pending = feed.round-1, true
	m.startTarget(t)
	if feed.began.Add(f.request.interval()).Before(feed.due) {
		m.schedule(feed)
	}
	return true
}

// schedule sets the timer for the next round.
func (m *Manager) schedule(f *feed) {
	f.stopTimer()
	if m.ctx == nil || m.ctx.Err() != nil || len(f.targets) == 0 || m.preview != nil {
		return
	}
	wait := f.gap()
	if !f.wanted {
		wait = f.interval()
	}
	f.due = f.began.Add(wait)
	for _, t := range f.targets {
		if retry := t.backoff.retry; retry.After(f.began) && retry.Before(f.due) {
			f.due = retry
		}
	}
	round := f.round
	f.timer = time.AfterFunc(max(time.Until(f.due), 0), func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if f.round == round && m.ctx.Err() == nil {
			m.beginRound(f)
		}
	})
}

// interval returns the shortest polling interval that any follower asks for.
func (f *feed) interval() time.Duration {
	var shortest time.Duration
	for _, t := range f.targets {
		for follower := range t.followers {
			if interval := follower.request.interval(); shortest == 0 || interval < shortest {
				shortest = interval
			}
		}
	}
	return shortest
}

func (m *Manager) beginRound(f *feed) {
	f.round++
	f.began, f.wanted = time.Now(), false
	for _, t := range f.targets {
		// A target that is still fetching starts again when it finishes, so it does not delay the others.
		if t.cancel == nil && t.due(f.began) {
			m.startTarget(t)
		}
	}
	m.schedule(f)
}
