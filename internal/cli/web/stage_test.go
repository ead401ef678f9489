package web

import (
	"testing"
	"time"

	v1 "windvane.dev/windvane/api/v1"
)

func TestStageState(t *testing.T) {
	type targets = []v1.TargetStatus
	var (
		old, next    = &v1.CandidateStatus{ID: "old"}, &v1.CandidateStatus{ID: "next"}
		ready, busy  = v1.TargetStatus{Ready: true}, v1.TargetStatus{Progressing: true}
		unwell, lost = v1.TargetStatus{}, v1.TargetStatus{Error: "no answer"}
	)
	for name, c := range map[string]struct {
		current *v1.CandidateStatus
		targets targets
		// last is the reason of the newest entry in the history, which is about the candidate.
		last, waitingFor string
		want             pill
	}{
		"nothing reported":        {nil, nil, "", "", pill{"Unknown", "idle"}},
		"at a gate":               {old, targets{ready}, "", "1 approval", pill{"Waiting", "warn"}},
		"proposed":                {old, targets{ready}, v1.EventPromotionProposed, "a merge", pill{"Waiting", "warn"}},
		"sent, and not yet seen":  {old, targets{ready}, v1.EventPromoted, "it to run", pill{"Promoting", "busy"}},
		"between two waves":       {nil, targets{ready, ready}, v1.EventPromoted, "it to run", pill{"Promoting", "busy"}},
		"rolling out":             {next, targets{ready, busy}, v1.EventPromoted, "it", pill{"Promoting", "busy"}},
		"crashing on the way":     {next, targets{busy, unwell}, v1.EventPromoted, "it", pill{"Not ready", "bad"}},
		"unreadable on the way":   {next, targets{busy, lost}, v1.EventPromoted, "it", pill{"Unreadable", "bad"}},
		"soaking":                 {next, targets{ready}, v1.EventPromoted, "a soak", pill{"Waiting", "warn"}},
		"arrived":                 {next, targets{ready}, v1.EventPromoted, "", pill{"Ready", "good"}},
		"upgraded by hand":        {next, targets{busy}, v1.EventCandidatePassed, "it", pill{"Progressing", "busy"}},
		"an optional one is down": {next, targets{ready, {Optional: true}}, "", "", pill{"Ready", "good"}},
	} {
		e := v1.EnvironmentStatus{Current: c.current, Candidate: next, Targets: c.targets, WaitingFor: c.waitingFor}
		if c.last != "" {
			e.History = []v1.HistoryEntry{{Reason: c.last, ID: next.ID}}
		}
		if got := stageState(e); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestLocalTimes(t *testing.T) {
	now := time.Date(2030, 1, 2, 23, 0, 0, 0, time.FixedZone("CET", 3600))
	for text, want := range map[string]string{
		"a soak until 2030-01-02T22:20:00Z": "a soak until 23:20 CET (in 20m)",
		"opens at 2030-01-02T23:30:00Z":     "opens at Thu 3 Jan 00:30 CET (in 90m)",
		"until 2030-01-02T21:59:30Z":        "until 22:59 CET (30s ago)",
		"2030-13-02T21:59:30Z":              "2030-13-02T21:59:30Z",
	} {
		if got := localTimes(text, now); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
