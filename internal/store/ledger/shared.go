package ledger

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/core"
)

// ReloadAll reads all ledgers again, for a process that is not their only writer. Reconciles may run meanwhile: a
// ledger that one of them saves or keeps is left as it is.
func (s *Store) ReloadAll(ctx context.Context) error {
	s.mu.Lock()
	before := maps.Clone(s.stored)
	s.mu.Unlock()
	fresh, err := Load(ctx, s.secrets, s.shard)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, was := range before {
		now, ok := s.stored[name]
		if !ok || now.version != was.version || (now.unsaved && now.version == fresh.stored[name].version) {
			delete(fresh.stored, name)
		} else {
			delete(s.stored, name)
		}
	}
	maps.Copy(fresh.stored, s.stored)
	s.stored = fresh.stored
	clear(s.byOwner)
	for name, entry := range s.stored {
		s.byOwner[entry.owner] = name
	}
	return nil
}

// Expire is a [Store.ReloadAll] whose cost does not grow with the number of ledgers. It reads that of one release of
// this cluster, whose lock the caller must hold. The others are read once [Entry.ItemOf] or [Entry.UsersOf] asks.
func (s *Store) Expire(ctx context.Context, id core.Identity) error {
	s.expired.Store(true)
	name := secretName(core.ClusterID{}, id)
	switch secret, err := s.secrets.Get(ctx, name, metav1.GetOptions{}); {
	case err == nil:
		s.put(name, new(storedIn(secret)))
	case apierrors.IsNotFound(err):
		s.put(name, nil)
	default:
		return fmt.Errorf("read the ledger %s: %w", name, err)
	}
	return nil
}

func (s *Store) reloadIfExpired(ctx context.Context) error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	if !s.expired.Swap(false) {
		return nil
	}
	err := s.ReloadAll(ctx)
	if err != nil {
		s.expired.Store(true)
	}
	return err
}

// Holders returns the owners of the ledgers that some releases of this cluster have, in any namespace. Any of them may
// be forged; see [core.Evidence]. If Secrets may not be listed in all namespaces, it looks only in the operator's
// default namespace, and complete is false.
func Holders(
	ctx context.Context, client typedcorev1.SecretsGetter, ids ...core.Identity,
) (holders map[core.Identity][]core.Holder, complete bool, _ error) {
	byName, holders := map[string]core.Identity{}, map[core.Identity][]core.Holder{}
	for _, id := range ids {
		byName[secretName(core.ClusterID{}, id)] = id
	}
	selector := label
	if len(ids) == 1 {
		selector += "=" + ids[0].Name
	}
	visit := func(secret *corev1.Secret) {
		if id, wanted := byName[secret.Name]; wanted {
			holders[id] = append(holders[id], holderOf(secret))
		}
	}
	err := each(ctx, client.Secrets(corev1.NamespaceAll), selector, visit)
	if !apierrors.IsForbidden(err) {
		return holders, true, err
	}
	if err = each(ctx, client.Secrets(v1.SystemNamespace), selector, visit); apierrors.IsForbidden(err) {
		err = nil
	}
	return holders, false, err
}

// HolderIn is [Holders] for one release and one namespace. The result is empty if there is no ledger.
func HolderIn(
	ctx context.Context, client typedcorev1.SecretsGetter, namespace string, id core.Identity,
) ([]core.Holder, error) {
	key := core.Key{Kind: core.KindSecret.Kind, Namespace: namespace, Name: secretName(core.ClusterID{}, id)}
	switch secret, err := client.Secrets(namespace).Get(ctx, key.Name, metav1.GetOptions{}); {
	case err == nil:
		return []core.Holder{holderOf(secret)}, nil
	case apierrors.IsForbidden(err):
		return []core.Holder{{Secret: key, Unread: true}}, nil
	case apierrors.IsNotFound(err):
		return nil, nil
	default:
		return nil, fmt.Errorf("read the ledger %s/%s: %w", namespace, key.Name, err)
	}
}

func holderOf(secret *corev1.Secret) core.Holder {
	data := payload(secret)
	holder := core.Holder{
		Owner: ownerOf(data), Secret: core.Key{Kind: core.KindSecret.Kind, Namespace: secret.Namespace, Name: secret.Name},
	}
	if ledger, err := decode(data); err == nil {
		holder.OnlyClaims, holder.Revisions = ledger.OnlyClaims(), ledger.Revisions
		if ledger.Plan != nil {
			holder.Revisions = append(holder.Revisions, ledger.Plan.Revision)
		}
	}
	return holder
}
