package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const redisReleases = 50

// outcome is what one contender took. What was not measured is zero.
type outcome struct {
	install, upgrade, restart  phase
	redisInstall, redisUpgrade phase
	changeOne, idle            phase
	chain                      time.Duration
}

// compare gives each contender the same work, each kind of work on a fresh sandbox.
func compare() {
	all := []contender{floor, windvane}
	if *fluxDir != "" {
		all = append(all, serving, fluxTuned, fluxShipped)
	}
	outcomes := map[string]outcome{}
	for _, c := range all {
		if c.entered() {
			outcomes[c.key] = c.race()
		}
	}
	table := results{"this table", []contender{fluxTuned, windvane, serving, floor}, releaseRows()}
	if fluxShipped.entered() { // It takes as long as all the others, and the table is whole without it.
		table.columns = slices.Insert(table.columns, 0, fluxShipped)
	}
	if table.show(outcomes) {
		if err := os.WriteFile(filepath.Join(*docsDir, "performance.svg"), table.picture(), 0o644); err != nil {
			panic(err.Error())
		}
	}
}

func (c contender) entered() bool { return *entrants == "all" || listed(*entrants, c.key) }

func listed(list, name string) bool { return slices.Contains(strings.Split(list, ","), name) }

func (c contender) race() (o outcome) {
	hasOperator := c.key != floor.key
	if listed(*chosenWork, "small") {
		c.on(func(r *rig) {
			names := numbered("app", *fleetSize)
			if o.install, o.upgrade = r.rollOutSmall(names, chartName); hasOperator {
				o.restart = r.restart(names, chartName, 2)
			}
		})
	}
	if listed(*chosenWork, "redis") && *redisDir != "" {
		c.on(func(r *rig) {
			// All of the chart's objects, and only the one pod that it cannot do without. The annotation changes every object.
			idle := values{"master": values{"persistence": values{"enabled": false}}, "replica": values{"replicaCount": 0}}
			if !hasOperator {
				r.followRedis(idle)
			}
			o.redisInstall, o.redisUpgrade = r.rollOut(numbered("cache", redisReleases), order{chart: "redis", values: idle}, values{"commonAnnotations": values{"round": "two"}})
		})
	}
	if listed(*chosenWork, "chain") && hasOperator {
		c.on(func(r *rig) { o.chain = r.chain() })
	}
	return o
}
