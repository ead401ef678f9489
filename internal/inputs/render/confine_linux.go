package render

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
)

// executable is the running program, even if its file has since been replaced.
func executable() (string, error) { return "/proc/self/exe", nil }

// confine sets kernel limits that refuse an allocation too large for the watchdog to catch in time, and makes this
// process the OOM killer's first choice. Both only back up the watchdog, so errors are ignored.
func confine(memory int64) {
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)

	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return
	}
	var allPages, other, dataPages uint64
	if _, err := fmt.Sscan(string(statm), &allPages, &other, &other, &other, &other, &dataPages); err != nil {
		return
	}
	allow := func(resource int, pages, spare uint64) {
		limit := pages*uint64(os.Getpagesize()) + 2*uint64(memory) + spare
		_ = syscall.Setrlimit(resource, &syscall.Rlimit{Cur: limit, Max: limit})
	}
	// RLIMIT_DATA counts mappings, which include memory that the heap has returned to the system.
	allow(syscall.RLIMIT_DATA, dataPages, 0)
	// Go reserves addresses before it maps them, and RLIMIT_DATA then refuses only the mapping after the one that is
	// too large. RLIMIT_AS refuses the reservation. It also counts each new thread's stack and C library arena.
	const perThread = 80 << 20
	allow(syscall.RLIMIT_AS, allPages, perThread*uint64(runtime.GOMAXPROCS(0)+2))
}
