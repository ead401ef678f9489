package core

import (
	"cmp"
	"slices"
)

// detach takes the resource's owner references off its release, which would otherwise be deleted with it.
func detach(d *decision) *stop {
	if d.spec.Marks.Reference == nil || !d.seen.Resource.HasFinalizer {
		return nil
	}
	return do(d, Detach{})
}

func connectUnlessBare(d *decision) *stop {
	if d.Ledger == nil || d.Ledger.OnlyClaims() {
		return nil
	}
	return connect(d)
}

// letGo leaves the release in the cluster, in a state that the helm CLI can work with.
func letGo(d *decision) *stop {
	if d.Ledger == nil || d.Ledger.OnlyClaims() {
		return nil
	}
	if d.Connected {
		stop := readHead(d, false) // The newest record may be only a plan in the stored ledger.
		if !stop.asks() {
			stop = firstStop(stop, leave(d))
		}
		if stop == nil || stop.asks() {
			return stop
		}
	}
	return releaseAsOperator(d)
}

// leave takes our finalizer off all objects, and unlocks a pending record. It tries both, whatever fails.
func leave(d *decision) *stop {
	var stop *stop
	if held := heldItems(d.Ledger); len(held) > 0 {
		stop = do(d, RemoveFinalizers{Items: copies(held)})
	}
	return firstStop(stop, unlock(d, "Left unfinished when its resource let go of it"))
}

// firstStop returns the first operation that is asked for, or else the first failure.
func firstStop(stops ...*stop) *stop {
	if i := slices.IndexFunc(stops, (*stop).asks); i >= 0 {
		return stops[i]
	}
	return cmp.Or(stops...)
}

// releaseAsOperator takes our finalizer off with the operator's rights, where the account has lost its own.
// The finalizer would otherwise hold the object's namespace for ever.
func releaseAsOperator(d *decision) *stop {
	if d.Ledger == nil || d.spec.Access.KubeConfig != nil || len(heldItems(d.Ledger)) == 0 {
		return nil
	}
	return ignoreFailure(do(d, RemoveFinalizers{Items: copies(heldItems(d.Ledger)), AsOperator: true}))
}

func heldItems(ledger *Ledger) []*Item {
	return ledger.itemsWhere(func(item *Item) bool { return item.Held })
}

// finishHandOver forgets the release. The claim stays while the resource does, so that only the resource which the
// annotation names gets the release.
func finishHandOver(d *decision) *stop {
	var stop *stop
	switch ledger := d.Ledger; {
	case ledger == nil:
	case !d.spec.Metadata.Deleted.IsZero():
		stop = do(d, DeleteLedger{})
	default:
		ledger.Inventory = nil
		ledger.Disown(ledger.Owner)
		stop = saveAndDo(d, SaveIfChanged, SaveLedger{})
	}
	if stop != nil {
		return stop
	}
	d.Ledger, d.Connected, d.Conclusion.Released, d.Conclusion.DropRender = nil, false, true, true
	d.Findings.Failure = Problemf(ReasonHandedOver,
		"the release was handed to %s; this resource can be deleted", d.spec.Controls.HandedTo)
	return nil
}

// cleanUpAfterOwner is for a resource that is gone. Its ledger stays if a restored resource could use it, but our
// finalizer must not: nobody would take it off a hook, which would hold its namespace for ever.
func cleanUpAfterOwner(d *decision) *stop {
	ledger := d.Ledger
	switch {
	case ledger == nil:
		return nil
	case ledger.OnlyClaims():
		return do(d, DeleteLedger{})
	case ledger.Cluster != ClusterID{} || len(heldItems(ledger)) == 0:
		return nil
	}
	// The resource may only have gone to another operator, by its labels.
	if owner, stop := ask(d, ReadOwner{Owner: d.spec.Owner}); stop != nil || owner.Exists {
		return stop
	}
	return do(d, RemoveFinalizers{Items: copies(heldItems(ledger)), AsOperator: true})
}
