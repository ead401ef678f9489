package cache

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"windvane.dev/windvane/internal/core/limits"
)

func newCache(t *testing.T, budget Size) *Cache {
	t.Helper()
	c, err := New(t.TempDir(), budget)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestTheLeastRecentlyUsedGoesFirst(t *testing.T) {
	for name, size := range map[string]Size{"disk": {Disk: 1 << 20}, "memory": {Memory: 1 << 20}} {
		c, filled := newCache(t, Size{Disk: 5 << 19, Memory: 5 << 19}), ""
		for key := range strings.SplitSeq("abacab", "") {
			_, err := Immutable(t.Context(), c, key, time.Now(), func() (*string, Size, error) {
				filled += key
				return &key, size, nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		if filled != "abcb" {
			t.Errorf("%s: filled %q", name, filled)
		}
	}
}

func TestAValueLargerThanTheMemoryOutlastsSmallOnes(t *testing.T) {
	c, filled := newCache(t, Size{Memory: 1 << 20}), ""
	for key := range strings.SplitSeq("AbAcA", "") {
		_, _ = Immutable(t.Context(), c, key, time.Now(), func() (*string, Size, error) {
			filled += key
			return &key, map[string]Size{"A": {Memory: 2 << 20}}[key], nil
		})
	}
	if filled != "Abc" {
		t.Errorf("filled %q", filled)
	}
}

func TestAFillIsSharedOnlyByRequestsMadeBeforeItBegan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, proceed, fills := newCache(t, Size{Memory: 1 << 20}), make(chan error), 0
		ask := func(ctx context.Context, since time.Time) <-chan int {
			got := make(chan int, 1)
			go func() {
				n, err := Fresh(ctx, c, "key", since, func(*int) (*int, Size, error) {
					fills++
					return new(fills), Size{}, <-proceed
				})
				if err != nil {
					n = new(-1)
				}
				got <- *n
			}()
			synctest.Wait()
			return got
		}
		// The bubble's clock moves only while all wait.
		moment := func() time.Time {
			defer func() { <-time.After(time.Second) }()
			return time.Now()
		}

		early := moment()
		first, second := ask(t.Context(), early), ask(t.Context(), early)
		late := moment()
		ctx, giveUp := context.WithCancel(t.Context())
		proceed <- nil
		if a, b := <-first, <-second; a != 1 || b != 1 {
			t.Errorf("the early ones got fills %d and %d", a, b)
		}

		quitter, patient := ask(ctx, late), ask(t.Context(), late)
		giveUp()
		proceed <- ctx.Err()
		proceed <- nil
		if a, b := <-quitter, <-patient; a != -1 || b != 3 {
			t.Errorf("after one gave up, they got %d and %d", a, b)
		}

		since := moment()
		first, second = ask(t.Context(), since), ask(t.Context(), since)
		proceed <- errors.New("down")
		if a, b := <-first, <-second; a != -1 || b != -1 || fills != 4 {
			t.Errorf("a failure gave %d and %d after %d fills", a, b, fills)
		}
	})
}

func TestASpoolHasNoNameAndKeepsItsLimit(t *testing.T) {
	c := newCache(t, Size{})
	spool, err := c.NewSpool()
	if err != nil {
		t.Fatal(err)
	}
	defer spool.Discard()
	if _, err := spool.Add(limits.Fixed(4).Reader(strings.NewReader("12345"))); !limits.Exceeded(err) {
		t.Errorf("beyond the limit: %v", err)
	}
	blob, err := spool.Add(limits.Fixed(4).Reader(strings.NewReader("1234")))
	if err != nil {
		t.Fatal(err)
	}
	if text, _ := io.ReadAll(blob.Slice(1, 3).Open()); string(text) != "23" {
		t.Errorf("read %q", text)
	}
	if names, _ := os.ReadDir(c.dir); len(names) > 0 {
		t.Errorf("the folder holds %v", names)
	}
}
