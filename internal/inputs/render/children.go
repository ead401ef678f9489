package render

import (
	"slices"
	"sync"
	"time"
)

// A render waits for a busy child before another child is started. While renders are fast it waits longer, because one
// child can keep up and a second would only cost memory.
const (
	heavyRender = 10 * time.Millisecond
	lightWait   = 400 * time.Millisecond
)

// children starts child processes, and keeps some of them running for reuse.
type children struct {
	warm      int
	memory    int64
	idleAfter time.Duration
	handoff   chan *child

	mu sync.Mutex
	// idle is a stack, so that the children at its bottom expire when load is low.
	idle  []*child
	alive int
	ended sync.WaitGroup
	// average is a moving average of the time that a reused child takes for a render, on a machine that is not busy.
	average time.Duration
}

// take returns a child and whether it has rendered before. The caller must pass it to keep or to end.
func (cs *children) take() (c *child, used bool, err error) {
	cs.mu.Lock()
	busy := len(cs.idle) == 0 && cs.alive > 0
	wait := lightWait
	if cs.average > heavyRender {
		wait = heavyRender
	}
	cs.mu.Unlock()
	if busy {
		select {
		case c := <-cs.handoff:
			return c, true, nil
		case <-time.After(wait):
		}
	}

	cs.mu.Lock()
	defer cs.mu.Unlock()
	if n := len(cs.idle); n > 0 {
		c, cs.idle = cs.idle[n-1], cs.idle[:n-1]
		c.expiry.Stop()
		return c, true, nil
	}
	if c, err = startChild(cs.memory); err != nil {
		return nil, false, err
	}
	cs.alive++
	cs.ended.Add(1)
	return c, false, nil
}

// took records how long a reused child needed for a render.
func (cs *children) took(d time.Duration) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.average += (d - cs.average) / 8
}

func (cs *children) keep(c *child) {
	select {
	case cs.handoff <- c:
		return
	default:
	}
	cs.mu.Lock()
	wanted := len(cs.idle) < cs.warm
	if wanted {
		c.expiry = time.AfterFunc(cs.idleAfter, func() { cs.expire(c) })
		cs.idle = append(cs.idle, c)
	}
	cs.mu.Unlock()
	if !wanted {
		cs.end(c)
	}
}

// expire ends c unless it has been taken.
func (cs *children) expire(c *child) {
	cs.mu.Lock()
	i := slices.Index(cs.idle, c)
	if i >= 0 {
		cs.idle = slices.Delete(cs.idle, i, i+1)
		c.expiry.Stop()
	}
	cs.mu.Unlock()
	if i >= 0 {
		cs.end(c)
	}
}

func (cs *children) end(c *child) {
	c.end()
	cs.mu.Lock()
	cs.alive--
	cs.mu.Unlock()
	cs.ended.Done()
}

// close waits until every child has exited. The caller must not call take afterwards.
func (cs *children) close() {
	cs.mu.Lock()
	idle := slices.Clone(cs.idle)
	cs.mu.Unlock()
	for _, c := range idle {
		cs.expire(c)
	}
	cs.ended.Wait()
}
