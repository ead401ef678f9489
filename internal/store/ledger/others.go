package ledger

import (
	"bytes"
	"context"
	"maps"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"windvane.dev/windvane/internal/core"
)

// Has says whether a release has a ledger in this shard.
func (s *Store) Has(cluster core.ClusterID, id core.Identity) bool {
	entry, ok := s.get(secretName(cluster, id))
	return ok && s.shard.Has(entry.owner)
}

// HasOwner says whether a resource has a ledger in this shard.
func (s *Store) HasOwner(owner core.Owner) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, ok := s.byOwner[owner]
	return ok
}

// OwnerOf returns the owner of another release in the same cluster, if this shard knows its ledger.
func (e *Entry) OwnerOf(id core.Identity) (core.Owner, bool) {
	other, ok := e.store.get(secretName(e.Cluster, id))
	return other.owner, ok
}

// SharedWithOthers says whether another release of this shard in the same cluster lists the object, or may.
func (e *Entry) SharedWithOthers(key core.Key) bool {
	return e.anyOther(key, func(other *core.Ledger) bool {
		return other.Item(key, core.RoleCRD) != nil || other.Item(key, core.RoleObject) != nil
	})
}

// DeclaredByOthers is [Entry.SharedWithOthers], but it does not count a release that the object has left.
func (e *Entry) DeclaredByOthers(key core.Key) bool {
	return e.anyOther(key, func(other *core.Ledger) bool {
		item := other.Item(key, core.RoleObject)
		return item != nil && item.Left.IsZero()
	})
}

// anyOther tests the ledgers of this shard and cluster that may list an object. One that cannot be read passes.
func (e *Entry) anyOther(key core.Key, test func(*core.Ledger) bool) bool {
	e.store.mu.Lock()
	defer e.store.mu.Unlock()
	for name, other := range e.store.stored {
		if name == e.name || (!other.invalid && !bytes.Contains(other.data, []byte(key.Name))) ||
			!e.store.shard.Has(other.owner) {
			continue
		}
		ledger, err := decode(other.data)
		if err != nil || (ledger.Cluster.Same(e.Cluster) && test(ledger)) {
			return true
		}
	}
	return false
}

// SharedWithOtherShards says the same of a CRD and all other releases. It reads their ledgers, once in a reconcile.
func (e *Entry) SharedWithOtherShards(ctx context.Context, crd core.Key) (bool, error) {
	if e.store.shard.Whole() {
		return false, nil
	}
	if e.elsewhere == nil {
		listed := map[core.Key]bool{}
		err := each(ctx, e.store.secrets, label, func(secret *corev1.Secret) { e.noteCRDs(secret, listed) })
		if err != nil {
			return false, err
		}
		e.elsewhere = listed
	}
	return e.elsewhere[crd] || e.elsewhere[anyCRD], nil
}

// anyCRD stands for what a ledger may list that cannot be read.
var anyCRD core.Key

func (e *Entry) noteCRDs(secret *corev1.Secret, listed map[core.Key]bool) {
	data := payload(secret)
	if secret.Name == e.name || !bytes.Contains(data, []byte(core.KindCRD.Kind)) {
		return
	}
	ledger, err := decode(data)
	if err != nil {
		listed[anyCRD] = true
		return
	}
	for _, item := range ledger.Inventory {
		if item.GroupKind() == core.KindCRD && ledger.Cluster.Same(e.Cluster) {
			listed[item.Key] = true
		}
	}
}

// UsersOf returns the ledgers of the other releases that have something in a namespace of the same cluster: their
// objects, or their own resource. It reads those of other shards from the cluster. A ledger that is damaged names no
// namespace, so only Helm's records can speak for its release.
func (e *Entry) UsersOf(ctx context.Context, namespace string) (users []*core.Ledger, err error) {
	if err := e.store.reloadIfExpired(ctx); err != nil {
		return nil, err
	}
	consider := func(name string, data []byte) {
		if name == e.name || !bytes.Contains(data, []byte(strconv.Quote(namespace))) {
			return
		}
		if other, err := decode(data); err == nil && other.Uses(e.Cluster, namespace) {
			users = append(users, other)
		}
	}
	e.store.mu.Lock()
	known := maps.Clone(e.store.stored)
	e.store.mu.Unlock()
	complete := e.store.shard.Whole()
	for name, other := range known {
		complete = complete && !other.invalid
		consider(name, other.data)
	}
	if !complete {
		users = nil
		err = each(ctx, e.store.secrets, label, func(secret *corev1.Secret) { consider(secret.Name, payload(secret)) })
	}
	return users, err
}

// ItemOf returns the entry for an object in the inventory of another release in the same cluster, or nil.
func (e *Entry) ItemOf(ctx context.Context, id core.Identity, key core.Key) (*core.Item, error) {
	if err := e.store.reloadIfExpired(ctx); err != nil {
		return nil, err
	}
	name := secretName(e.Cluster, id)
	if _, known := e.store.get(name); !known && !e.store.shard.Whole() {
		e.store.invalidate(name, core.Owner{}) // it may be another shard's
	}
	other, err := e.store.open(ctx, name)
	if other == nil {
		return nil, err
	}
	return other.Item(key, core.RoleObject), nil
}

// WithFinalizers returns the owners whose ledgers have an object that may carry our finalizer.
func (s *Store) WithFinalizers() (owners []core.Owner) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, entry := range s.stored {
		if bytes.Contains(entry.data, []byte(`"held":true`)) {
			owners = append(owners, entry.owner)
		}
	}
	return owners
}
