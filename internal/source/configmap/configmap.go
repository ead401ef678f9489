// Package configmap takes a release's files from the data of a ConfigMap.
package configmap

import (
	"fmt"

	"windvane.dev/windvane/internal/source/bundle"
	"windvane.dev/windvane/internal/source/cache"
	"windvane.dev/windvane/internal/source/verify"
)

// Open makes each key a file. A single key that is named like an archive is unpacked.
func Open(c *cache.Cache, data map[string][]byte, policy verify.Policy) (*bundle.Contents, error) {
	if err := policy.Among("a ConfigMap"); err != nil {
		return nil, err
	}
	files := bundle.NewFolder()
	for key, value := range data {
		if len(data) == 1 && bundle.IsArchive(key) {
			unpacked, err := bundle.Unpack(c, cache.Bytes(value))
			if err != nil {
				return nil, fmt.Errorf("key %s: %w", key, err)
			}
			return &bundle.Contents{Files: unpacked}, nil
		}
		files.Children[key] = &bundle.Node{Data: cache.Bytes(value)}
	}
	return &bundle.Contents{Files: files}, nil
}
