package cluster

import "testing"

func TestOnlyOurOwnWritesWakeNobody(t *testing.T) {
	at := func(version, fingerprint string, state HealthState) item {
		return item{topic{"default", "web"}, Summary{
			Name: "web", ResourceVersion: version, Fingerprint: fingerprint, Health: Health{State: state},
		}}
	}
	ours, theirs, failed := at("2", "b", Unobserved), at("3", "c", Unobserved), at("2", "a", Failed)
	for name, c := range map[string]struct {
		happen func(*store)
		wakes  int
	}{
		"response first": {func(s *store) { s.recordWrite(ours); s.update(ours, false) }, 0},
		"event first":    {func(s *store) { s.update(ours, false); s.recordWrite(ours) }, 0},
		"no response":    {func(s *store) { s.update(ours, false) }, 1},
		"then an edit":   {func(s *store) { s.update(ours, false); s.update(theirs, false); s.recordWrite(ours) }, 1},
		"then a delete":  {func(s *store) { s.update(ours, false); s.update(theirs, true); s.recordWrite(ours) }, 1},
		// A write that changes nothing returns the version of someone else's.
		"a new status": {func(s *store) { s.update(failed, false); s.recordWrite(failed) }, 1},
	} {
		wakes, s := 0, newStore(Objects)
		subscriber := &Subscription{wake: func() { wakes++ }}
		s.replace([]item{at("1", "a", Healthy)}, "1", "")
		s.subscribe(ours.topic, subscriber, false)
		resume := subscriber.HoldWakes()
		c.happen(s)
		if resume(); wakes != c.wakes {
			t.Errorf("%s: %d wakes, want %d", name, wakes, c.wakes)
		}
		if s.update(at("4", "d", Healthy), false); wakes != c.wakes+1 {
			t.Errorf("%s: a later edit woke nobody", name)
		}
	}
}

func TestAWriteWakesAnotherReleaseThatSharesTheObject(t *testing.T) {
	written := item{topic{"default", "shared"}, Summary{Name: "shared", ResourceVersion: "2", Fingerprint: "b"}}
	for name, happen := range map[string]func(*store){
		"response first": func(s *store) { s.recordWrite(written); s.update(written, false) },
		"event first":    func(s *store) { s.update(written, false); s.recordWrite(written) },
	} {
		woken, s := false, newStore(Objects)
		other := &Subscription{wake: func() { woken = true }}
		s.replace(nil, "1", "")
		s.subscribe(written.topic, &Subscription{wake: func() {}}, false)
		s.subscribe(written.topic, other, false)
		resume := other.HoldWakes()
		happen(s)
		if resume(); !woken {
			t.Errorf("%s: it was not woken", name)
		}
	}
}
