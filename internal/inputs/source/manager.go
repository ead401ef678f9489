// Package source fetches and polls the source of every release, in the background. Callers pass in the data of
// Secrets and ConfigMaps, read with the tenant's rights, and the client through which a provider logs in.
//
// Owners that ask for the same artifact are followers of one target. Targets with the same URL and credentials form a
// feed, which polls all of them together. Each such poll is a round.
package source

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/limits"
	"windvane.dev/windvane/internal/inputs/source/cache"
	"windvane.dev/windvane/internal/inputs/source/remote"
)

// Options configure a Manager.
type Options struct {
	// Wake is called, from any goroutine, when what Follow would return for an owner has changed.
	Wake func(core.Owner)
	// Allow lists the hosts, *.domains and CIDRs that may be contacted. Empty
	// allows all. Link-local addresses are always refused.
	Allow  []string
	Limits limits.Set
	// CacheDir is where downloads are spooled; by default the system's temporary folder.
	CacheDir  string
	UserAgent string
	Log       *slog.Logger
	// Preview is nil for a manager that polls.
	Preview *Preview
}

// Manager fetches and polls sources.
type Manager struct {
	wake    func(core.Owner)
	log     *slog.Logger
	network *remote.Network
	cache   *cache.Cache
	preview *Preview
	workers sync.WaitGroup

	// mu guards what follows, and all feeds, targets and followers. No I/O happens under it.
	mu        sync.Mutex
	ctx       context.Context // nil until Start
	followers map[core.Owner][]*follower
	feeds     map[key]*feed
}

// follower is one owner's view of a target.
type follower struct {
	owner   core.Owner
	request Request
	target  *target
	// after is the feed's round when the request last changed or was synced. Only the results of later rounds are
	// reported.
	after int
	state State
}

// NewManager returns a manager that fetches nothing until Start.
func NewManager(o Options) (*Manager, error) {
	network, err := remote.NewNetwork(o.Allow, cmp.Or(o.UserAgent, "windvane"))
	if err != nil {
		return nil, err
	}
	network.Limits = o.Limits
	store, err := cache.New(o.CacheDir, cache.Size{Disk: 1 << 30, Memory: 16 << 20})
	if err != nil {
		return nil, err
	}
	if o.Wake == nil {
		o.Wake = func(core.Owner) {}
	}
	if o.Preview != nil {
		o.Preview.began = time.Now().Add(-time.Second)
	}
	return &Manager{
		preview:   o.Preview,
		wake:      o.Wake,
		log:       cmp.Or(o.Log, slog.New(slog.DiscardHandler)),
		network:   network,
		cache:     store,
		followers: map[core.Owner][]*follower{},
		feeds:     map[key]*feed{},
	}, nil
}

// Start fetches until ctx ends, and returns when all its work has stopped.
func (m *Manager) Start(ctx context.Context) error {
	m.mu.Lock()
	if m.ctx != nil {
		m.mu.Unlock()
		return errors.New("the source manager was started twice")
	}
	m.ctx = ctx
	for _, f := range m.feeds {
		m.schedule(f)
	}
	if m.preview != nil {
		for _, followers := range m.followers {
			for _, f := range followers {
				m.awaitOnce(f)
			}
		}
	}
	m.mu.Unlock()

	<-ctx.Done()
	m.mu.Lock()
	for _, f := range m.feeds {
		f.stopTimer()
	}
	m.mu.Unlock()
	m.workers.Wait()
	m.network.Close()
	m.cache.Clear()
	return nil
}

// Follow subscribes an owner to a source, and returns the current state. It never blocks, and repeating a request costs
// only a comparison.
func (m *Manager) Follow(owner core.Owner, req Request) State { return m.FollowAll(owner, req)[0] }

// FollowAll is [Manager.Follow] for an owner that has several sources. It unsubscribes the owner from all others.
func (m *Manager) FollowAll(owner core.Owner, requests ...Request) []State {
	m.mu.Lock()
	defer m.mu.Unlock()
	old := m.followers[owner]
	followers, states := make([]*follower, len(requests)), make([]State, len(requests))
	for i, req := range requests {
		var f *follower
		if at := slices.IndexFunc(old, func(f *follower) bool { return f.request.sameTarget(req) }); at >= 0 {
			f, old = old[at], slices.Concat(old[:at], old[at+1:])
		} else {
			f = &follower{owner: owner, request: req, target: m.target(req)}
			f.target.followers[f] = true
			if !m.joinRound(f) {
				m.await(f)
			}
		}
		followers[i], states[i] = f, m.update(f, req)
	}
	// Joining the new targets before leaving the old ones keeps a feed and its schedule when only the version changes.
	for _, f := range old {
		m.leave(f)
	}
	if m.followers[owner] = followers; len(followers) == 0 {
		delete(m.followers, owner)
	}
	return states
}

// FollowEach is [Manager.FollowAll] for sources whose requests may fail. The state of such a source has that error.
func (m *Manager) FollowEach(owner core.Owner, sources []core.Source, ask func(core.Source) (Request, error)) []State {
	states := make([]State, len(sources))
	var requests []Request
	var followed []int
	for i, s := range sources {
		request, err := ask(s)
		if states[i].Err = err; err == nil {
			requests, followed = append(requests, request), append(followed, i)
		}
	}
	for i, state := range m.FollowAll(owner, requests...) {
		states[followed[i]] = state
	}
	return states
}

// update gives a follower a request for the same target, and returns its state.
func (m *Manager) update(f *follower, req Request) State {
	if f.request.Sync != req.Sync {
		f.target.rebuild = true
		m.await(f)
	}
	if f.target.feed.began.Before(req.PollAfter) {
		m.requestRound(f.target.feed)
	}
	sooner := req.interval() != f.request.interval()
	f.request = req
	if sooner {
		m.schedule(f.target.feed)
	}
	if f.state.Pending {
		return State{Pending: true}
	}
	return f.state
}

// Forget unsubscribes an owner. A source is polled until its last owner is forgotten.
func (m *Manager) Forget(owner core.Owner) { m.FollowAll(owner) }

// await marks f as pending until a round that has not yet begun finishes.
func (m *Manager) await(f *follower) {
	if m.preview != nil {
		m.awaitOnce(f)
		return
	}
	f.after, f.state.Pending = f.target.feed.round, true
	m.requestRound(f.target.feed)
}

func (m *Manager) target(req Request) *target {
	feedKey, targetKey := req.feedKey(), req.targetKey()
	f := m.feeds[feedKey]
	if f == nil {
		f = &feed{key: feedKey, targets: map[key]*target{}}
		m.feeds[feedKey] = f
	}
	t := f.targets[targetKey]
	if t == nil {
		t = &target{key: targetKey, feed: f, request: req, followers: map[*follower]bool{}}
		f.targets[targetKey] = t
	}
	return t
}

func (m *Manager) leave(f *follower) {
	t := f.target
	delete(t.followers, f)
	if len(t.followers) > 0 {
		return
	}
	if t.cancel != nil {
		t.cancel()
	}
	delete(t.feed.targets, t.key)
	if len(t.feed.targets) == 0 {
		t.feed.stopTimer()
		delete(m.feeds, t.feed.key)
	}
}
