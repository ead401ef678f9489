// Package cache keeps downloads on disk within a budget, and lets concurrent callers share one fetch.
package cache

import (
	"container/list"
	"context"
	"fmt"
	"os"
	"sync"
	"time"
)

// Size is the disk space and the memory that a value uses, or that a cache may use.
type Size struct{ Disk, Memory int64 }

// overhead is charged for each entry. It bounds their number, and with it the open files.
const overhead = 4 << 10

// Cache evicts the least recently used values beyond its budget.
type Cache struct {
	dir    string
	budget Size
	// Packing and Unpacking are semaphores. They bound how many archives are compressed, and how many git packs are
	// expanded, at one time: both take memory, and one commit can start hundreds of builds.
	Packing, Unpacking chan struct{}

	mu      sync.Mutex
	entries map[string]*entry
	recent  list.List
	used    Size
}

type entry struct {
	key   string
	place *list.Element

	// value is the latest successful result. It is kept after a failure, for conditional requests.
	value any
	size  Size
	// began and err describe the latest fill that finished.
	began time.Time
	err   error
	// filling is closed when the running fill ends.
	filling chan struct{}
}

// New returns a cache that spools to dir, or to the system's temporary folder if dir is empty.
func New(dir string, budget Size) (*Cache, error) {
	if dir != "" {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, fmt.Errorf("make the cache folder: %w", err)
		}
	}
	return &Cache{
		dir: dir, budget: budget, entries: map[string]*entry{},
		Packing: make(chan struct{}, 2), Unpacking: make(chan struct{}, 2),
	}, nil
}

// Fresh returns the cached result for key if its fill began after since, and otherwise calls fill. Fill receives the
// last successful value, or nil.
func Fresh[V any](
	ctx context.Context, c *Cache, key string, since time.Time, fill func(old *V) (*V, Size, error),
) (*V, error) {
	return get(ctx, c, key, func(e *entry) bool { return e.began.After(since) }, fill)
}

// Immutable is [Fresh] for a key whose value never changes. Only a failure from before since is tried again.
func Immutable[V any](
	ctx context.Context, c *Cache, key string, since time.Time, fill func() (*V, Size, error),
) (*V, error) {
	settled := func(e *entry) bool { return e.value != nil || e.began.After(since) }
	return get(ctx, c, key, settled, func(*V) (*V, Size, error) { return fill() })
}

func get[V any](
	ctx context.Context, c *Cache, key string, settled func(*entry) bool, fill func(*V) (*V, Size, error),
) (value *V, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.touch(key)
	for !settled(e) && e.filling != nil {
		if err := c.wait(ctx, e.filling); err != nil {
			return nil, err
		}
	}
	old, _ := e.value.(*V)
	if settled(e) {
		if e.err != nil {
			return nil, e.err
		}
		return old, nil
	}

	began := time.Now()
	var size Size
	c.whileFilling(e, func() { value, size, err = fill(old) })
	if err != nil && ctx.Err() != nil {
		// This caller was cancelled, so the error is not cached and a waiting caller tries again.
		return nil, err
	}
	e.began, e.err = began, err
	if err == nil {
		e.value = value
		// A larger value would be evicted by the very next one, and be fetched again and again.
		c.resize(e, Size{Disk: size.Disk, Memory: min(size.Memory, c.budget.Memory/2) + overhead})
	}
	return value, err
}

// wait releases the lock until done is closed.
func (c *Cache) wait(ctx context.Context, done <-chan struct{}) error {
	c.mu.Unlock()
	defer c.mu.Lock()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// whileFilling runs f without the lock, and releases those who wait even if f panics.
func (c *Cache) whileFilling(e *entry, f func()) {
	e.filling = make(chan struct{})
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		close(e.filling)
		e.filling = nil
	}()
	f()
}

func (c *Cache) touch(key string) *entry {
	if e := c.entries[key]; e != nil {
		c.recent.MoveToFront(e.place)
		return e
	}
	e := &entry{key: key}
	e.place = c.recent.PushFront(e)
	c.entries[key] = e
	c.resize(e, Size{Memory: overhead})
	return e
}

// resize sets e's size, and evicts other entries to fit the budget. It never evicts e, so that even a value larger than
// the budget can be shared by the callers that wait for it.
func (c *Cache) resize(e *entry, size Size) {
	if c.entries[e.key] != e {
		return
	}
	c.used.Disk += size.Disk - e.size.Disk
	c.used.Memory += size.Memory - e.size.Memory
	e.size = size
	for place := c.recent.Back(); place != nil && (c.used.Disk > c.budget.Disk || c.used.Memory > c.budget.Memory); {
		oldest := place.Value.(*entry)
		place = place.Prev()
		if oldest != e && oldest.filling == nil {
			c.recent.Remove(oldest.place)
			delete(c.entries, oldest.key)
			c.used.Disk -= oldest.size.Disk
			c.used.Memory -= oldest.size.Memory
		}
	}
}

// Clear drops every value.
func (c *Cache) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.entries)
	c.recent.Init()
	c.used = Size{}
}
