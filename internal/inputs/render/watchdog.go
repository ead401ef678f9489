package render

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	watchEvery = 20 * time.Millisecond
	// The headroom is the garbage allowed between collections: that of three renders, within these bounds. A render
	// allocates much and keeps little, so Go's default would collect a small heap too often, and let a large one
	// double.
	minHeadroom, maxHeadroom = 4 << 20, 16 << 20
	// exitOutOfMemory is the exit code of a child that exceeded its memory limit. The Go runtime's own is 2.
	exitOutOfMemory = 3
)

// watchdog enforces a child's memory limit, and lowers the CPU priority of a long render.
type watchdog struct {
	memory   int64
	headroom uint64
}

func newWatchdog(memory int64) *watchdog {
	// Garbage must be collected before it can count against the limit.
	debug.SetMemoryLimit(memory / 4 * 3)
	debug.SetMaxStack(int(stackLimit(memory)))
	debug.SetTraceback("none")
	confine(memory)
	return &watchdog{memory: memory, headroom: maxHeadroom}
}

// stackLimit leaves room for the copy that is made when a stack grows.
func stackLimit(memory int64) int64 { return memory / 8 }

// watch monitors one render until stop is called. Stop reports whether the priority was lowered.
func (w *watchdog) watch() (stop func() bool) {
	var (
		running sync.WaitGroup
		done    = make(chan struct{})
		began   = processorTime()
		before  = readMetric("/gc/heap/allocs:bytes")
		lowered bool
	)
	w.paceCollector()
	running.Go(func() {
		tick := time.NewTicker(watchEvery)
		defer tick.Stop()
		for {
			select {
			case <-done:
				return
			case <-tick.C:
			}
			if w.isExceeded() {
				os.Exit(exitOutOfMemory)
			}
			// This uses CPU time, because on a busy machine an ordinary render can take long by the clock.
			if !lowered && processorTime()-began > slowAfter {
				lowerPriority()
				lowered = true
			}
		}
	})
	return func() bool {
		close(done)
		running.Wait()
		w.headroom = min(max(3*(readMetric("/gc/heap/allocs:bytes")-before), minHeadroom), maxHeadroom)
		return lowered
	}
}

// isExceeded is the check to make at each tick.
func (w *watchdog) isExceeded() bool {
	w.paceCollector()
	return memoryInUse() > w.memory
}

func (w *watchdog) paceCollector() {
	// Setting it stops the world, so it moves in steps.
	const step = 50
	percent := min(max(100*w.headroom/(readMetric("/gc/heap/live:bytes")+1)/step, 1), 4) * step
	if percent != readMetric("/gc/gogc:percent") {
		debug.SetGCPercent(int(percent))
	}
}

func readMetric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func memoryInUse() int64 {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
	}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64() - samples[2].Value.Uint64())
}
