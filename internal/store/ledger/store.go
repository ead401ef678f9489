// Package ledger stores each release's [core.Ledger] as one Secret in the
// operator's namespace. Creating that Secret is the claim on the release, and
// every later write is a compare-and-swap, which is what stops a second writer.
// A pipeline's ledger is kept in the same way.
package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/kube/shard"
)

// ErrStale means that someone else wrote the ledger. The reconcile must end, and the next one begins from what is
// stored.
var ErrStale = errors.New("the ledger was changed by another writer")

// Store keeps one shard's ledgers in memory, in their stored form.
type Store struct {
	secrets typedcorev1.SecretInterface
	shard   shard.Shard
	// readOnly saves and deletes nothing.
	readOnly bool

	mu      sync.Mutex
	stored  map[string]stored
	byOwner map[core.Owner]string

	// expired is set by [Store.Expire]. Reloading is held while it is acted on.
	expired   atomic.Bool
	reloading sync.Mutex
}

type stored struct {
	owner   core.Owner
	version string
	data    []byte
	// unsaved is set if data is newer than what the cluster has at that version.
	unsaved bool
	// invalid makes the next use read it again: after a write whose outcome is unknown, and always if it belongs to
	// another shard.
	invalid bool
}

// Load reads a shard's ledgers. Call it once this process is the only one that should write them.
func Load(ctx context.Context, secrets typedcorev1.SecretInterface, of shard.Shard) (*Store, error) {
	s := &Store{secrets: secrets, shard: of, stored: map[string]stored{}, byOwner: map[core.Owner]string{}}
	return s, each(ctx, secrets, label, func(secret *corev1.Secret) {
		if entry := storedIn(secret); of.Has(entry.owner) {
			s.put(secret.Name, &entry)
		}
	})
}

// LoadReadOnly is [Load] for a preview. With an error the store is still usable, and empty.
func LoadReadOnly(ctx context.Context, secrets typedcorev1.SecretInterface) (*Store, error) {
	s, err := Load(ctx, secrets, shard.Shard{})
	s.readOnly = true
	return s, err
}

// LoadOwn is [LoadReadOnly] for a question about one release's records, which needs no other ledger. It returns nil
// unless it finds the owner's ledger under the name that the spec has now.
func LoadOwn(ctx context.Context, secrets typedcorev1.SecretInterface, spec *core.Spec) *Store {
	s := &Store{secrets: secrets, readOnly: true, stored: map[string]stored{}, byOwner: map[core.Owner]string{}}
	if s.Reload(ctx, spec) != nil || !s.HasOwner(spec.Owner) {
		return nil
	}
	return s
}

// None is what [LoadReadOnly] finds where there are no ledgers.
func None() *Store { return &Store{readOnly: true} }

// IsNone says whether the store is that of [None].
func (s *Store) IsNone() bool { return s.secrets == nil }

func storedIn(secret *corev1.Secret) stored {
	data := payload(secret)
	return stored{owner: ownerOf(data), version: secret.ResourceVersion, data: data}
}

// put replaces what is known of one Secret; with nil it forgets it.
func (s *Store) put(name string, entry *stored) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old, ok := s.stored[name]; ok && s.byOwner[old.owner] == name {
		delete(s.byOwner, old.owner)
	}
	if entry == nil {
		delete(s.stored, name)
		return
	}
	s.stored[name], s.byOwner[entry.owner] = *entry, name
}

func (s *Store) get(name string) (stored, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry, ok := s.stored[name]
	return entry, ok
}

// Entry is a ledger that one reconcile may change and save.
type Entry struct {
	*core.Ledger
	store *Store
	name  string
	// base is what the ledger was read from; its version is empty until it is claimed.
	base stored
	// confirmed is set once the cluster has shown this reconcile that base is current.
	confirmed bool
	// elsewhere has the CRDs that other shards' ledgers list, once they were asked for.
	elsewhere map[core.Key]bool
}

// Owned returns the owner's ledger, or nil if it has none.
func (s *Store) Owned(ctx context.Context, owner core.Owner) (*Entry, error) {
	s.mu.Lock()
	name, ok := s.byOwner[owner]
	s.mu.Unlock()
	if !ok {
		return nil, nil
	}
	entry, err := s.open(ctx, name)
	if err != nil || entry == nil || entry.Owner != owner {
		return nil, err
	}
	return entry, nil
}

// For returns the ledger of a release, whoever owns it. If there is none it
// returns a new one for the given owner, which the first Save claims.
func (s *Store) For(ctx context.Context, cluster core.ClusterID, id core.Identity, owner core.Owner) (*Entry, error) {
	name := secretName(cluster, id)
	entry, err := s.open(ctx, name)
	if entry == nil && err == nil {
		entry = &Entry{Ledger: &core.Ledger{Owner: owner, Release: id, Cluster: cluster}, store: s, name: name}
	}
	return entry, err
}

func (s *Store) open(ctx context.Context, name string) (*Entry, error) {
	base, ok := s.get(name)
	if !ok {
		return nil, nil
	}
	fresh := base.invalid
	if fresh {
		secret, err := s.secrets.Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			s.put(name, nil)
			return nil, nil
		} else if err != nil {
			return nil, fmt.Errorf("read the ledger %s: %w", name, err)
		}
		if base = storedIn(secret); s.shard.Has(base.owner) {
			s.put(name, &base)
		} else {
			s.invalidate(name, base.owner)
		}
	}
	ledger, err := decode(base.data)
	if err != nil {
		s.invalidate(name, base.owner)
		return nil, fmt.Errorf("the ledger %s, a Secret in the operator's namespace, %w", name, err)
	}
	return &Entry{Ledger: ledger, store: s, name: name, base: base, confirmed: fresh}, nil
}

func (s *Store) invalidate(name string, owner core.Owner) {
	s.put(name, &stored{owner: owner, invalid: true})
}

// Blank returns what [Store.For] would if this ledger did not exist. It cannot be saved while it does.
func (e *Entry) Blank(owner core.Owner, id core.Identity) *Entry {
	return &Entry{Ledger: &core.Ledger{Owner: owner, Release: id, Cluster: e.Cluster}, store: e.store, name: e.name,
		confirmed: true}
}

// Claimed says whether the ledger is stored.
func (e *Entry) Claimed() bool { return e.base.version != "" }

// Save writes the ledger if it has changed. With verify it asks the cluster even if there is nothing to write, and
// returns [ErrStale] if someone else has written it.
func (e *Entry) Save(ctx context.Context, verify bool) error {
	data := encode(e.Ledger)
	if unchanged := !e.base.unsaved && bytes.Equal(data, e.base.data); unchanged && verify {
		e.confirmed = false
		return e.Confirm(ctx)
	} else if unchanged || e.store.readOnly {
		return nil
	}
	return e.write(ctx, data)
}

func (e *Entry) write(ctx context.Context, data []byte) error {
	secret := newSecret(e.name, e.Ledger, data)
	secret.ResourceVersion = e.base.version
	version, err := swap(ctx, e.store.secrets, secret)
	if err != nil {
		return e.failed("save", err)
	}
	e.base, e.confirmed = stored{owner: e.Owner, version: version, data: data}, true
	e.store.put(e.name, &e.base)
	return nil
}

// Keep makes the changes to a claimed ledger known in this process only. The next Save writes them.
func (e *Entry) Keep() {
	if data := encode(e.Ledger); !e.store.readOnly && !bytes.Equal(data, e.base.data) {
		e.base.data, e.base.unsaved = data, true
		e.store.put(e.name, &e.base)
	}
}

// Flush writes what was kept, if it has not been written yet.
func (e *Entry) Flush(ctx context.Context) error {
	if !e.base.unsaved {
		return nil
	}
	return e.write(ctx, e.base.data)
}

// Delete gives up the claim.
func (e *Entry) Delete(ctx context.Context) error {
	if !e.Claimed() || e.store.readOnly {
		return nil
	}
	err := e.store.secrets.Delete(ctx, e.name, *metav1.NewRVDeletionPrecondition(e.base.version))
	if err != nil && !apierrors.IsNotFound(err) {
		return e.failed("delete", err)
	}
	e.base = stored{}
	e.store.put(e.name, nil)
	return nil
}

func (e *Entry) failed(action string, err error) error {
	e.store.invalidate(e.name, e.Owner)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return ErrStale
	}
	return fmt.Errorf("%s the release's ledger in the operator's namespace: %w", action, err)
}
