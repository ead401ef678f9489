package apply

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/panics"
)

// maxInFlight is how many of one release's objects are written or checked at once.
const maxInFlight = 8

// InParallel calls work for each index below n, several at a time and beginning with the lowest. After an error it
// starts no more. It returns the error of the lowest index, so that one fault always gives one message.
func (w *Writer) InParallel(n int, work func(i int) error) error {
	if n == 1 {
		return work(0)
	}
	errs := make([]error, n)
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(n, maxInFlight) {
		workers.Go(func() {
			for i := int(next.Add(1) - 1); i < n; i = int(next.Add(1) - 1) {
				errs[i] = panics.Catch(w.Client.Connection().Log(), "Writing an object", func() error { return work(i) })
				if errs[i] != nil {
					next.Store(int64(n))
				}
			}
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}

// InOrder calls work for each item, up to the first error. Neighbours that cannot depend on each other go in parallel.
func (w *Writer) InOrder(items []core.Item, work func(i int) error) error {
	for from := 0; from < len(items); {
		kind, end := items[from].GroupKind(), from+1
		for end < len(items) && items[end].GroupKind() == kind && isUnordered(kind) {
			end++
		}
		if err := w.InParallel(end-from, func(i int) error { return work(from + i) }); err != nil {
			return err
		}
		from = end
	}
	return nil
}

// isUnordered says whether objects of a kind may be written in any order among themselves. That is not so where one
// may free what the next takes, as with node ports and hosts, nor for Jobs or custom resources.
func isUnordered(kind schema.GroupKind) bool {
	return slices.Contains([]string{"apps", "autoscaling", "policy", "rbac.authorization.k8s.io"}, kind.Group) ||
		slices.Contains([]string{"ConfigMap", "Secret", "ServiceAccount", "NetworkPolicy.networking.k8s.io"}, kind.String())
}
