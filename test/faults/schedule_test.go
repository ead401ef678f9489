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
	replicas [2]*harness.Operator
	// survived counts the faults by name, and exits the times that a replica gave up by itself.
	survived map[string]int
	exits    int
}

type fault struct {
	name   string
	strike func(*storm)
}

var (
	// fatal faults end the leader's process, and with it any leak.
	fatal     = []fault{{"SIGKILL", (*storm).kill}, {"leader paused", (*storm).pause}}
	transient = []fault{
		{"API server restart", (*storm).restartAPIServer},
		{"429s", func(s *storm) { s.trouble(throttle) }},
		{"500s", func(s *storm) { s.trouble(failBefore, failAfter) }},
		{"expired watches", (*storm).expireWatches},
		{"source hangs", (*storm).hangSource},
		{"source truncates", (*storm).truncateSource},
		{"tag moves", func(s *storm) { s.anyOrigin().move(); s.stir() }},
	}
)

// The seed decides the faults and the changes. Where in a rollout each one falls is up to the machine.
func TestRandomSchedule(t *testing.T) {
	s := newStorm(t)
	idle := s.goroutines()
	untouched := s.plantForeignObjects()
	for i := range fleetSize {
		s.members = append(s.members, s.add(s.origins[i%len(s.origins)]))
	}

	all := slices.Concat(fatal, transient)
	for began := time.Now(); time.Since(began) < *soak; {
		s.endure(all[s.random.IntN(len(all))])
	}
	// Each fault comes at least once, and the last process lives through all that a process can.
	for _, faults := range [][]fault{fatal, transient} {
		for _, i := range s.random.Perm(len(faults)) {
			s.endure(faults[i])
		}
	}
	s.await("the fleet to converge", s.converged)

	for _, m := range s.members {
		s.remove(m)
	}
	s.members = nil
	s.await("the fleet to go", s.converged)
	untouched()
	s.wantNoLeak(idle)
	var survived []string
	for _, name := range slices.Sorted(maps.Keys(s.survived)) {
		survived = append(survived, fmt.Sprint(s.survived[name], " × ", name))
	}
	t.Logf("seed %d: %s; %d requests failed, %d watches expired, %d exits; %d changes to %d releases made %d revisions",
		*seed, strings.Join(survived, ", "), s.weather.count().troubled, s.weather.count().expired, s.exits, s.changes, s.made, s.revisions)
}

// endure leaves the fleet to itself after every second fault, since the next change would wake a release that is stuck.
func (s *storm) endure(f fault) {
	s.h.T.Logf("%s %s", time.Now().Format(time.TimeOnly), f.name)
	f.strike(s)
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
	leader := s.leader()
	s.replicas[leader].Kill()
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
