package release

import "sync"

// lanes give each remote cluster workers of its own, so that one which hangs delays no release of any other.
type lanes struct {
	mu   sync.Mutex
	open map[string]*lane
}

type lane struct {
	slots chan struct{}
	users int
}

// run calls work once fewer than width others are running in the lane.
func (l *lanes) run(name string, width int, work func()) {
	l.mu.Lock()
	if l.open == nil {
		l.open = map[string]*lane{}
	}
	if l.open[name] == nil {
		l.open[name] = &lane{slots: make(chan struct{}, width)}
	}
	own := l.open[name]
	own.users++
	l.mu.Unlock()

	own.slots <- struct{}{}
	work()
	<-own.slots

	l.mu.Lock()
	defer l.mu.Unlock()
	if own.users--; own.users == 0 {
		delete(l.open, name)
	}
}

func (l *lanes) waiting() (count int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, own := range l.open {
		count += max(own.users-cap(own.slots), 0)
	}
	return count
}
