package core

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Role says why an object is in the inventory.
type Role string

// The roles.
const (
	RoleObject Role = ""
	RoleHook   Role = "hook"
	// RoleCRD is a file of a crds folder. Such an object may be shared between releases, and has no ownership labels.
	RoleCRD Role = "crd"
)

// Item is one object of the inventory.
type Item struct {
	Ref
	Role Role `json:"role,omitempty"`
	// Revision is the newest one that lists the object and whose apply began.
	Revision int `json:"revision,omitempty"`
	// Wave is the object's in that revision.
	Wave int `json:"wave,omitempty"`

	// The next six fields describe the last apply, and are empty before the first.
	UID types.UID `json:"uid,omitempty"`
	// Digest is of the object as it stands in the manifest.
	Digest string `json:"digest,omitempty"`
	// Fingerprint is computed from the apply's response. While a watch shows the same one, nobody has changed the
	// object.
	Fingerprint string `json:"print,omitempty"`
	// Replicas is what the manifest asked for.
	Replicas *int64 `json:"replicas,omitempty"`
	// Defaults is a digest of what the API server derives from the manifest. It is empty for an object
	// that was last upgraded before this was recorded.
	Defaults string `json:"defaults,omitempty"`
	// Yields is set when a field was left at another controller's value.
	Yields bool `json:"yields,omitempty"`
	// Untouched is set if the last apply left the object alone, because it is exempt or another release has it.
	Untouched bool `json:"untouched,omitempty"`

	// Run identifies the hook run, or for a self-deleting Job the rollout, that creates the object. It is stored just
	// before that.
	Run string `json:"run,omitempty"`
	// Held is set while our finalizer may be on the object.
	Held bool `json:"held,omitempty"`
	// Result is how a Job ended. It is kept after the Job is gone.
	Result *JobResult `json:"outcome,omitempty"`
	// Left is when the release stopped declaring the object, or zero. LeftAfter, if it is known, is when the inputs
	// first changed on the way to that.
	Left      time.Time `json:"left,omitzero"`
	LeftAfter time.Time `json:"leftAfter,omitzero"`
	// From is the release that the object moved here from.
	From *Identity `json:"from,omitempty"`
	// WithData is set on a Secret that is kept because it may hold the password to data that is kept.
	WithData bool `json:"withData,omitempty"`
	// Created is set on a shared object that did not exist before.
	Created bool `json:"created,omitempty"`
	// CreatedBy is the revision that created an object which holds data. It is zero for one that was there before.
	CreatedBy int `json:"createdBy,omitempty"`
	// Moved is set on a CRD that has moved from a crds folder to the templates. An older revision needs it, though its
	// manifest does not list it.
	Moved bool `json:"moved,omitempty"`
}

// JobResult is how a Job or a Pod ended.
type JobResult struct {
	// Failure is empty for success.
	Failure string `json:"failure,omitempty"`
	// Unstarted is set if it failed before any container ran, so that another try repeats nothing.
	Unstarted bool `json:"unstarted,omitempty"`
}

// Item returns the inventory's entry for an object in a role, or nil.
func (l *Ledger) Item(key Key, role Role) *Item {
	for _, item := range l.Inventory {
		if item.Role == role && item.Key == key {
			return item
		}
	}
	return nil
}

// Track returns the inventory's entry for an object in a role, adding it if need be.
func (l *Ledger) Track(ref Ref, role Role) *Item {
	item := l.Item(ref.Key, role)
	if item == nil {
		item = &Item{Ref: ref, Role: role}
		l.Inventory = append(l.Inventory, item)
	}
	return item
}

// Drop removes an entry from the inventory.
func (l *Ledger) Drop(item *Item) {
	l.Inventory = slices.DeleteFunc(l.Inventory, func(other *Item) bool { return other == item })
}

// LiveItems returns the objects of the live revision.
func (l *Ledger) LiveItems() []*Item { return l.itemsWhere(l.isLive) }

func (l *Ledger) isLive(item *Item) bool {
	return item.Role == RoleObject && item.Revision == l.Live && l.Live != 0
}

// HasCreated says whether a child is an object of the live revision that has been applied.
func (l *Ledger) HasCreated(child Owner) bool {
	item := l.Item(Key(child), RoleObject)
	return item != nil && item.UID != "" && l.isLive(item)
}

// itemID identifies an entry of the inventory. One object may be listed in several roles.
type itemID struct {
	Key
	role Role
}

func (i *Item) id() itemID { return itemID{i.Key, i.Role} }

// Index is for looking up many entries of an inventory.
type Index map[itemID]*Item

// Index returns the entries that the inventory has now.
func (l *Ledger) Index() Index {
	items := make(Index, len(l.Inventory))
	for _, item := range l.Inventory {
		items[item.id()] = item
	}
	return items
}

// Item is [Ledger.Item].
func (x Index) Item(key Key, role Role) *Item { return x[itemID{key, role}] }

// trackAll is [Ledger.Track] for many objects.
func (l *Ledger) trackAll(refs []Ref, role Role) []*Item {
	known, items := l.Index(), make([]*Item, len(refs))
	for i, ref := range refs {
		id := itemID{ref.Key, role}
		if known[id] == nil {
			known[id] = &Item{Ref: ref, Role: role}
			l.Inventory = append(l.Inventory, known[id])
		}
		items[i] = known[id]
	}
	return items
}

// updateItems replaces entries of the inventory by their new states.
func (l *Ledger) updateItems(updated []Item) {
	if len(updated) == 0 {
		return
	}
	known := l.Index()
	for _, item := range updated {
		if entry := known[item.id()]; entry != nil {
			*entry = item
		}
	}
}

// itemsWhere returns the entries of the inventory that match, in a new slice.
func (l *Ledger) itemsWhere(match func(*Item) bool) (items []*Item) {
	for _, item := range l.Inventory {
		if match(item) {
			items = append(items, item)
		}
	}
	return items
}

// copies returns entries for an operation, which must not change the ledger's own.
func copies(items []*Item) []Item {
	copied := make([]Item, len(items))
	for i, item := range items {
		copied[i] = *item
	}
	return copied
}
