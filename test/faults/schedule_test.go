package faults

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"windvane.dev/windvane/test/harness"
)

const (
	fleetSize = 9
	workers   = 3
)

// storm is a fleet under two replicas of the operator.
type storm struct {
	fleet
	estate   *estate
	journal  *journal
	webhook  *webhook
	replicas [2]*harness.Operator
	// survived counts the faults and the mistakes by name, and exits the times that a replica gave up by itself.
	survived map[string]int
	exits    int
}

type fault struct {
	name   string
	strike func(*storm)
}

var (
	// fatal faults end the leader's process, and with it any leak.
	fatal     = []fault{{"SIGKILL", (*storm).kill}, {"leader paused", (*storm).pause}, midway, midway, midway}
	midway    = fault{"SIGKILL amid a mistake", (*storm).killMidway}
	transient = []fault{
		{"API server restart", (*storm).restartAPIServer},
		{"429s", func(s *storm) { s.trouble(throttle) }},
		{"500s", func(s *storm) { s.trouble(failBefore, failAfter) }},
		{"expired watches", (*storm).expireWatches},
		{"stale watches", (*storm).staleWatches},
		{"source hangs", (*storm).hangSource},
		{"source truncates", (*storm).truncateSource},
		{"tag moves", func(s *storm) { s.anyOrigin().move(); s.stir() }},
	}
)

// The seed decides the faults, the mistakes and the changes. Where in a rollout each one falls is up to the machine.
func TestRandomSchedule(t *testing.T) {
	s := newStorm(t)
	defer s.judge()
	idle := s.goroutines()
	s.estate.install()
	untouched := s.plantForeignObjects()
	for i := range fleetSize {
		s.members = append(s.members, s.add(s.origins[i%len(s.origins)]))
	}

	s.await("the estate to converge", s.estate.converged)

	for began := time.Now(); time.Since(began) < *soak; {
		mistakes := pick(s.random, [][]mistake{moves, slips})
		s.endure(pick(s.random, slices.Concat(fatal, transient)), pick(s.random, mistakes))
	}
	// Each fault and each mistake comes at least once, and the last process lives through all that a process can.
	s.endureEach(fatal, moves)
	s.endureEach(transient, slips)
	s.await("the fleet to converge", s.converged)

	for _, m := range s.members {
		s.remove(m)
	}
	s.members = nil
	s.estate.h.Existing(rootName).Delete()
	s.await("the fleet to go", s.converged)
	s.await("the estate to go", s.estate.gone)
	for _, kind := range journalled {
		s.await("the journal to catch up", func() error { return s.journal.caughtUp(s.estate.h, kind) })
	}
	untouched()
	s.wantNoLeak(idle)
	var survived []string
	for _, name := range slices.Sorted(maps.Keys(s.survived)) {
		survived = append(survived, fmt.Sprint(s.survived[name], " × ", name))
	}
	t.Logf("seed %d: %s; %d requests failed, %d watches expired, %d exits; %d changes to %d releases made %d revisions",
		*seed, strings.Join(survived, ", "), s.weather.count().troubled, s.weather.count().expired, s.exits, s.changes, s.made, s.revisions)
}

// endureEach pairs faults and mistakes at random, until each has had its turn.
func (s *storm) endureEach(faults []fault, mistakes []mistake) {
	order := s.random.Perm(len(mistakes))
	for turn, i := range s.random.Perm(max(len(faults), len(mistakes))) {
		s.endure(faults[i%len(faults)], mistakes[order[turn%len(order)]])
	}
}

// endure strikes with a fault while the operator deals with a mistake.
// It leaves the fleet to itself after every second fault, since the next change would wake a release that is stuck.
func (s *storm) endure(f fault, m mistake) {
	s.h.T.Logf("%s %s; %s", time.Now().Format(time.TimeOnly), m.name, f.name)
	correct := m.make(s)
	f.strike(s)
	if correct != nil {
		correct()
	}
	s.await("the estate to converge after: "+m.name, s.estate.converged)
	s.survived[m.name]++
	if s.survived[f.name]++; s.random.IntN(2) == 0 {
		s.await("the fleet to converge after: "+f.name, s.converged)
		for _, m := range s.members {
			s.audit(m)
		}
	}
}

// stir makes some changes, and returns in the midst of the work on them.
func (s *storm) stir() {
	before, more := s.weather.count().writes, 1+s.random.IntN(25)
	for range 3 {
		s.change()
	}
	s.await("work on the changes", func() error {
		if now := s.weather.count().writes; now[0]+now[1] >= before[0]+before[1]+more {
			return nil
		}
		return s.converged()
	})
}

func (s *storm) kill() {
	s.stir()
	s.killLeader()
}

func (s *storm) killLeader() {
	leader := s.leader()
	s.replicas[leader].Kill()
	s.weather.fuse.set("", 0)
	s.weather.locked(func() { s.weather.traffic.leader = -1 })
	// Its Lease would run out by itself, which the paused leader shows. This spares the wait.
	system := s.h.In(s.h.Operator.SystemNamespace)
	for _, lease := range system.List("Lease", "") {
		system.Patch("Lease", lease.GetName(), `spec: {holderIdentity: ""}`, harness.FieldManager)
	}
	s.start(leader)
}

// pause wakes a leader into a world that has moved on without it.
func (s *storm) pause() {
	s.stir()
	deposed := s.leader()
	s.replicas[deposed].Signal(syscall.SIGSTOP)
	for _, m := range s.members {
		s.edit(m)
	}
	s.await("the other replica to take over", s.converged)
	before := s.weather.count().writes[deposed]
	s.replicas[deposed].Signal(syscall.SIGCONT)
	exits := s.exits
	s.stir()
	s.await("the deposed leader to end", func() error { return unless(s.exits > exits, "it lives") })
	// A worker may have been stopped with a request in its hand.
	if writes := s.weather.count().writes[deposed] - before; writes > workers {
		s.h.T.Errorf("a leader that had lost its Lease made %d writes", writes)
	}
}

func (s *storm) restartAPIServer() {
	s.stir()
	s.h.Must(s.h.Cluster.RestartAPIServer(s.h.T.Context()))
}

func (s *storm) trouble(troubles ...trouble) {
	s.weather.locked(func() { s.weather.troubles = troubles })
	// Changes come from a generator of their own, or the machine's speed would decide the rest of the schedule.
	defer func(schedule *rand.Rand) { s.random = schedule }(s.random)
	s.random = rand.New(rand.NewPCG(s.random.Uint64(), 0))
	for enough := s.weather.count().troubled + 20; s.weather.count().troubled < enough; {
		s.stir()
	}
	s.weather.locked(func() { s.weather.troubles = nil })
}

func (s *storm) expireWatches() {
	s.await("the fleet to converge", s.converged)
	enough := s.weather.count().expired + 5
	s.weather.expire(true)
	for range 3 {
		s.change()
	}
	s.await("watches to be told that they are too old", func() error { return unless(s.weather.count().expired >= enough, "too few were") })
	s.weather.expire(false)
}

func (s *storm) anyOrigin() *origin { return s.origins[s.random.IntN(len(s.origins))] }

func (s *storm) hangSource() {
	o, answers := s.anyOrigin(), s.random.IntN(2) == 0
	before := o.Requests("")
	o.Hang()
	o.move()
	s.await("a request to the "+o.name, func() error { return unless(o.Requests("") > before, "none came") })
	s.elsewhere(o)
	if !answers {
		o.Disconnect()
	}
	o.Up()
}

func (s *storm) truncateSource() {
	o := s.anyOrigin()
	o.Truncate()
	o.move()
	s.await("a release to say that the "+o.name+" fails", func() error {
		return unless(slices.ContainsFunc(s.members, func(m *member) bool { return m.origin == o && m.Condition("SourceReady").Status == "False" }), "none does")
	})
	s.elsewhere(o)
	o.Up()
}

// elsewhere requires that a source in trouble holds up no release of another.
func (s *storm) elsewhere(troubled *origin) {
	m := s.members[slices.IndexFunc(s.members, func(m *member) bool { return m.origin != troubled })]
	s.edit(m)
	s.await(m.Name+" to be upgraded while the "+troubled.name+" fails", func() error { return unless(readyAt(s.h)[m.Name] > 0, "it is not ready") })
}
