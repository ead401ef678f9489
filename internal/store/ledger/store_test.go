package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/kube/shard"
	"windvane.dev/windvane/test/testenv/testcluster"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestStore(t *testing.T) {
	secrets := must(corev1.NewForConfig(testcluster.New(t).Config())).Secrets("default")
	ctx := t.Context()
	process := func() *Store { return must(Load(ctx, secrets, shard.Shard{})) }
	open := func(s *Store, name, owner string) *Entry {
		id := core.Identity{Name: name, Namespace: "team", StorageNamespace: "team"}
		return must(s.For(ctx, core.ClusterID{}, id, core.Owner{Kind: "Release", Name: owner}))
	}
	save := func(t *testing.T, e *Entry, want error) {
		t.Helper()
		if err := e.Save(ctx, false); !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
	}

	t.Run("a lock expires, and its loss ends the work", func(t *testing.T) { testLock(t, process()) })
	t.Run("of a pipeline", func(t *testing.T) { testPipelineLedger(t, secrets) })

	t.Run("the first claim wins, and the loser learns of it", func(t *testing.T) {
		a, b := process(), process()
		first, second := open(a, "claimed", "first"), open(b, "claimed", "second")
		save(t, first, nil)
		save(t, second, ErrStale)
		if owner := open(b, "claimed", "second").Owner.Name; owner != "first" {
			t.Errorf("the owner is %s", owner)
		}
		if own := must(b.Owned(ctx, second.Owner)); own != nil {
			t.Error("the loser has a ledger")
		}
	})

	t.Run("a kept change outlasts a reload, and the next save writes it", func(t *testing.T) {
		s := process()
		e := open(s, "kept", "kept")
		save(t, e, nil)
		e.Sync = "kept"
		e.Keep()
		if err := s.ReloadAll(ctx); err != nil {
			t.Fatal(err)
		}
		stored := func() string { return open(process(), "kept", "kept").Sync }
		if e = open(s, "kept", "kept"); e.Sync != "kept" || stored() != "" {
			t.Fatalf("this process has %q, and the cluster %q", e.Sync, stored())
		}
		if save(t, e, nil); stored() != "kept" {
			t.Errorf("the cluster has %q", stored())
		}
	})

	t.Run("a second writer is stopped", func(t *testing.T) {
		save(t, open(process(), "shared", "shared"), nil)
		paused := process()
		stale, fresh := open(paused, "shared", "shared"), open(process(), "shared", "shared")
		fresh.Sync, stale.Sync = "fresh", "stale"
		save(t, fresh, nil)
		save(t, stale, ErrStale)
		if err := stale.Delete(ctx); !errors.Is(err, ErrStale) {
			t.Errorf("delete: %v", err)
		}
		if got := open(paused, "shared", "shared").Sync; got != "fresh" {
			t.Errorf("it holds %q", got)
		}
	})

	t.Run("an expired store reads one ledger at once, and the others when it is asked", func(t *testing.T) {
		idle, key := process(), core.Key{Kind: "ConfigMap", Namespace: "team", Name: "moved"}
		own, other := open(process(), "own", "own"), open(process(), "other", "other")
		other.Inventory = []*core.Item{{Ref: core.Ref{Key: key}, Role: core.RoleObject}}
		save(t, own, nil)
		save(t, other, nil)
		testExpire(t, idle, own, other)
	})

	t.Run("an unchanged ledger is not written, and a deleted one comes back", func(t *testing.T) {
		e := open(process(), "idle", "idle")
		save(t, e, nil)
		if err := secrets.Delete(ctx, e.name, metav1.DeleteOptions{}); err != nil {
			t.Fatal(err)
		}
		save(t, e, nil)
		if open(process(), "idle", "idle").Claimed() {
			t.Fatal("it was written")
		}
		e.Established = true
		save(t, e, nil)
		if !open(process(), "idle", "idle").Established {
			t.Error("it is lost")
		}
	})

	t.Run("an inventory larger than a Secret", func(t *testing.T) {
		e := open(process(), "large", "large")
		for i := range 10_000 {
			e.Inventory = append(e.Inventory, &core.Item{Ref: core.NewRef(core.KindConfigMap.WithVersion("v1"), "team", fmt.Sprintf("%080d", i))})
		}
		save(t, e, nil)
		if got := len(open(process(), "large", "large").Inventory); got != 10_000 {
			t.Errorf("%d items came back", got)
		}
	})
}

func TestFormatsThatCannotBeRead(t *testing.T) {
	for data, want := range map[string]string{`{"format": 2, "live": "new"}`: "run a newer one", `{"format": 1, "live": "x"}`: "damaged", ``: "damaged"} {
		if _, err := decode([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", data, err, want)
		}
	}
}

// The name is how a ledger is found again.
func TestNameIsAStoredFormat(t *testing.T) {
	if got := secretName(core.ClusterID{}, core.Identity{Name: "shop", Namespace: "a", StorageNamespace: "b"}); got != "ledger.b.shop.3b4437d9b5aa5d24" {
		t.Errorf("got %s", got)
	}
}

// The file sets every field of its format. None may ever be lost on the way through a later version.
func TestFormatOneOpensWhole(t *testing.T) {
	stored := must(os.ReadFile("testdata/format-1.json"))
	var want, got any
	if err := errors.Join(json.Unmarshal(stored, &want), json.Unmarshal(encode(must(decode(stored))), &got)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// testExpire takes a store that was loaded before the two ledgers were made.
func testExpire(t *testing.T, idle *Store, own, other *Entry) {
	ctx := t.Context()
	if err := idle.Expire(ctx, own.Release); err != nil || !idle.HasOwner(own.Owner) || idle.HasOwner(other.Owner) {
		t.Fatalf("it should have read only its own ledger: %v", err)
	}
	if must(must(idle.Owned(ctx, own.Owner)).ItemOf(ctx, other.Release, other.Inventory[0].Key)) == nil {
		t.Error("the other release's object is unknown")
	}
	if err := errors.Join(own.Delete(ctx), idle.Expire(ctx, own.Release)); err != nil || idle.HasOwner(own.Owner) {
		t.Errorf("a deleted ledger should be forgotten: %v", err)
	}
}
