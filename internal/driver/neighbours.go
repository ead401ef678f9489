package driver

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"windvane.dev/windvane/internal/core"
)

// neighbours is where releases tell each other what they ask for, so that a move is not taken for a deletion.
// It is in memory: after a restart nothing is known of a neighbour, and that holds deletions up until its first
// reconcile.
type neighbours struct {
	mu      sync.Mutex
	all     map[core.Owner]*neighbour
	claims  map[core.Claim][]*neighbour
	waiting map[core.Owner]bool
}

type neighbour struct {
	core.Neighbour
	sortKey string
	// inputs identifies the inputs that Progress describes.
	inputs any
	// established says that it has a release of its own.
	established bool
}

// mayWant says whether a resource with the same claim, but for the kubeconfig, may want the release of a claim. One
// that has its own through another kubeconfig is in another cluster, as are most members of a set.
func (n *neighbour) mayWant(claim core.Claim) bool {
	return n.Claim == claim || (!n.established && !n.Deleted)
}

// declare records a resource. Like the other changes, it returns the releases to wake.
func (n *neighbours) declare(spec *core.Spec) []core.Owner {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.all == nil {
		n.all, n.claims = map[core.Owner]*neighbour{}, map[core.Claim][]*neighbour{}
	}
	now := &neighbour{Neighbour: core.NewNeighbour(spec), sortKey: spec.Owner.String()}
	if was := n.all[spec.Owner]; was != nil {
		now.Progress, now.inputs = was.Progress, was.inputs
		now.established = was.established && was.Claim == now.Claim
		now.Progress.Seen = was.Progress.Seen && was.Git == now.Git
		if reflect.DeepEqual(was, now) {
			return nil
		}
		n.unclaim(was)
	}
	claim := now.Claim.IgnoringKubeconfig()
	n.all[spec.Owner], n.claims[claim] = now, append(n.claims[claim], now)
	return n.takeWaiting()
}

func (n *neighbours) remove(owner core.Owner) []core.Owner {
	n.mu.Lock()
	defer n.mu.Unlock()
	was := n.all[owner]
	if was == nil {
		return nil
	}
	n.unclaim(was)
	delete(n.all, owner)
	woken := n.takeWaiting()
	for _, other := range n.claims[was.Claim.IgnoringKubeconfig()] {
		if other.mayWant(was.Claim) {
			woken = append(woken, other.Owner)
		}
	}
	return woken
}

// setEstablished records whether a resource has a release of its own.
func (n *neighbours) setEstablished(owner core.Owner, established bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if own := n.all[owner]; own != nil {
		own.established = established
	}
}

func (n *neighbours) unclaim(was *neighbour) {
	claim := was.Claim.IgnoringKubeconfig()
	n.claims[claim] = slices.DeleteFunc(n.claims[claim], func(other *neighbour) bool { return other == was })
	if len(n.claims[claim]) == 0 {
		delete(n.claims, claim)
	}
}

func (n *neighbours) takeWaiting() []core.Owner {
	waiting := slices.Collect(maps.Keys(n.waiting))
	n.waiting = nil
	return waiting
}

// report changes what is known of a release's progress with some inputs, which must be comparable. Nil means the same
// as before.
func (n *neighbours) report(owner core.Owner, inputs any, change func(*core.Progress)) []core.Owner {
	n.mu.Lock()
	defer n.mu.Unlock()
	own := n.all[owner]
	if own == nil {
		return nil
	}
	before := own.Progress
	if own.inputs != inputs && inputs != nil {
		own.inputs, own.Progress.Changed, own.Progress.Wants, own.Progress.Refusal = inputs, time.Now(), nil, ""
	}
	change(&own.Progress)
	switch {
	case !own.Progress.Pending && before.Pending:
		own.Progress.Applied, own.Progress.Wants, own.Progress.Refusal = time.Now(), nil, ""
	case !own.Progress.Pending:
		own.Progress.Wants, own.Progress.Refusal = nil, ""
	case !before.Pending:
		own.Progress.PendingSince, own.Progress.Changed = time.Now(), time.Now()
	}
	if reflect.DeepEqual(before, own.Progress) {
		return nil
	}
	// A release is not woken by its own progress, and keeps waiting for the others'.
	waits := n.waiting[owner]
	delete(n.waiting, owner)
	woken := n.takeWaiting()
	if waits {
		n.waiting = map[core.Owner]bool{owner: true}
	}
	return woken
}

// near returns the releases that may want objects of the given one, in order. The next change wakes it.
func (n *neighbours) near(own core.Neighbour) []core.Neighbour {
	n.mu.Lock()
	defer n.mu.Unlock()
	var found []*neighbour
	for _, other := range n.all {
		if own.CouldLoseObjectsTo(other.Neighbour) {
			found = append(found, other)
		}
	}
	slices.SortFunc(found, func(a, b *neighbour) int { return strings.Compare(a.sortKey, b.sortKey) })
	near := slices.Grow([]core.Neighbour(nil), len(found))
	for _, other := range found {
		seen := other.Neighbour
		seen.Contested = len(n.claims[other.Claim.IgnoringKubeconfig()]) > 1
		seen.Progress.Creates = slices.DeleteFunc(slices.Clone(other.Progress.Creates), func(child core.Owner) bool {
			known := n.all[child]
			// A deleted one has yet to be created again.
			return known != nil && (!known.Deleted || !other.Progress.Pending)
		})
		near = append(near, seen)
	}
	if len(near) > 0 {
		if n.waiting == nil {
			n.waiting = map[core.Owner]bool{}
		}
		n.waiting[own.Owner] = true
	}
	return near
}

// claimants returns the other resources that may ask for a resource's release, and counts those that ask for one of
// its name. Those with another kubeconfig matter only as successors, so they are left out unless it is leaving.
func (n *neighbours) claimants(spec *core.Spec, leaving bool) (owners []core.Owner, count int) {
	claim := spec.Claim()
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, other := range n.claims[claim.IgnoringKubeconfig()] {
		if other.Owner == spec.Owner {
			continue
		}
		count++
		if other.Claim == claim || (leaving && other.mayWant(claim)) {
			owners = append(owners, other.Owner)
		}
	}
	return owners, count
}
