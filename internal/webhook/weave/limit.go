package weave

import (
	"net"
	"sync"
	"time"
)

// limiter counts requests by the address of the connection, since any header can be made up.
// All addresses share one window, whose end is what bounds the memory.
type limiter struct {
	mu     sync.Mutex
	ends   time.Time
	counts map[string]int
}

func (l *limiter) admit(address string, o Options, now time.Time) (until time.Time, ok bool) {
	host, _, _ := net.SplitHostPort(address)
	l.mu.Lock()
	defer l.mu.Unlock()
	if !now.Before(l.ends) {
		l.ends, l.counts = now.Add(o.Window), map[string]int{}
	}
	l.counts[host]++
	return l.ends, l.counts[host] <= o.Limit
}
