package render

import (
	"fmt"

	"k8s.io/utils/lru"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/inputs/secrecy"
)

// sourceBudget bounds the parsed sources that a child keeps, in bytes.
const sourceBudget = 16 << 20

// source is an artifact, parsed as far as is possible without knowing the release.
type source interface {
	// draft renders the source for one release. It must not change the source, which is reused.
	draft(req *request, w *templateEnv) (*draft, error)
	// vocabulary returns the words of the source, which are known not to be secret.
	vocabulary() secrecy.Words
	// size estimates the memory held.
	size() int
}

// lookupFunc returns an object's JSON, or nothing if there is no such object.
type lookupFunc func(Lookup) ([]byte, error)

// sourceCache keeps the most recently used sources. It keeps the newest even if that alone exceeds the budget.
type sourceCache struct {
	entries      *lru.Cache
	used, budget int
	// last is the source of the last render. Only it keeps its templates parsed, since they are ten times their text.
	last source
}

func newSourceCache(budget int) *sourceCache {
	c := &sourceCache{budget: budget}
	c.entries = lru.NewWithEvictionFunc(0, func(_ lru.Key, src any) { c.used -= src.(source).size() })
	return c
}

func (c *sourceCache) get(req *request, fetch func() ([]byte, error)) (source, error) {
	key := [...]string{string(req.Format), req.Content}
	cached, _ := c.entries.Get(key)
	if chart, ok := c.last.(*loadedChart); ok && chart != cached {
		chart.parsed.close()
	}
	if c.last, _ = cached.(source); c.last != nil {
		return c.last, nil
	}
	archive, err := fetch()
	if err != nil {
		return nil, err
	}
	src, err := loadSource(req, archive)
	if err != nil {
		return nil, err
	}
	c.entries.Add(key, src)
	c.last = src
	c.used += src.size()
	for c.used > c.budget && c.entries.Len() > 1 {
		c.entries.RemoveOldest()
	}
	return src, nil
}

func loadSource(req *request, archive []byte) (source, error) {
	if req.Format == core.FormatHelm {
		return loadChart(archive)
	}
	files, err := unpack(archive)
	if err != nil {
		return nil, err
	} else if len(req.Decrypted) > 0 {
		return &encryptedBundle{files}, nil
	}
	return loadBundle(files, req)
}

func loadBundle(files []core.File, req *request) (*bundle, error) {
	switch req.Format {
	case core.FormatPlain:
		return loadPlain(files, req.Limits)
	case core.FormatKustomize:
		return loadKustomization(files, req)
	default:
		return nil, fmt.Errorf("unknown format %q", req.Format)
	}
}
