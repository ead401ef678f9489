package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// tick is the unit of CPU time in /proc, which Linux fixes for programs.
const tick = 10 * time.Millisecond

// family returns the CPU time of some processes and of each living descendant, by id.
// A process's time includes that of its children that have ended.
func family(roots ...int) map[int]time.Duration {
	entries, _ := os.ReadDir("/proc") // Without it the family is empty, which the rig reports.
	cpu, children := map[int]time.Duration{}, map[int][]int{}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, err := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if err != nil {
			continue // It has just ended.
		}
		// After the name: state, parent, ..., and from the 12th on utime, stime, cutime and cstime.
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		parent := number(fields[1])
		children[parent] = append(children[parent], pid)
		for _, field := range fields[11:15] {
			cpu[pid] += time.Duration(number(field)) * tick
		}
	}
	members := map[int]time.Duration{}
	for queue := slices.Clone(roots); len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		if used, ok := cpu[queue[0]]; ok {
			members[queue[0]] = used
		}
	}
	return members
}

func number(text string) int {
	n, _ := strconv.Atoi(text) // The kernel wrote it.
	return n
}

func cpuOf(roots ...int) (total time.Duration) {
	for _, used := range family(roots...) {
		total += used
	}
	return total
}

// mebibytes is an amount of memory.
type mebibytes float64

func (m mebibytes) String() string { return fmt.Sprintf("%.0f MiB", float64(m)) }

// memoryOf sums proportional set sizes, so that the binary that all the processes map counts once.
func memoryOf(roots ...int) (total mebibytes) {
	for pid := range family(roots...) {
		rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid)) // One that has ended uses none.
		if _, rest, ok := strings.Cut(string(rollup), "\nPss:"); ok {
			total += mebibytes(number(strings.Fields(rest)[0])) / 1024
		}
	}
	return total
}

// peakMemory samples the operator's memory while work runs.
func (r *rig) peakMemory(work func()) mebibytes {
	pids, done, result := r.program.PIDs(), make(chan struct{}), make(chan mebibytes, 1)
	go func() {
		var peak mebibytes
		for {
			select {
			case <-done:
				result <- max(peak, memoryOf(pids...))
				return
			case <-time.After(200 * time.Millisecond):
				peak = max(peak, memoryOf(pids...))
			}
		}
	}()
	func() {
		defer close(done)
		work()
	}()
	peak := <-result
	if peak == 0 && len(pids) > 0 {
		r.t.Fatalf("/proc does not show the operator's memory")
	}
	return peak
}

// settle waits until the operator has been all but idle for two seconds, and returns when that began.
// Each remote cluster's pings and bookmarks take a little.
func (r *rig) settle() time.Time {
	return r.awaitQuiet(5*tick+time.Duration(len(r.remotes))*100*time.Microsecond, r.program.PIDs()...)
}

// settleCluster waits for the control plane, which is never quite idle, to digest what it was given.
func (r *rig) settleCluster() { r.awaitQuiet(time.Second, os.Getpid()) }

// awaitQuiet waits until some processes have used no more CPU than an allowance in two seconds.
func (r *rig) awaitQuiet(allowance time.Duration, pids ...int) time.Time {
	const limit = 5 * patience
	quiet := cmp.Or(r.quiet, 2*time.Second)
	began := time.Now()
	busyAt, used := began, cpuOf(pids...)
	for range time.Tick(100 * time.Millisecond) {
		if now := cpuOf(pids...); now-used > allowance {
			busyAt, used = time.Now(), now
		}
		if time.Since(busyAt) >= quiet {
			break
		}
		if time.Since(began) > limit {
			r.t.Fatalf("still busy after %s with nothing to do", limit)
		}
	}
	r.must(r.program.Crashed())
	return busyAt
}
