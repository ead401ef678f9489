package release

import (
	"testing"
	"testing/synctest"
)

func TestThoseWhoWaitInALaneAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l lanes
		done := make(chan struct{})
		defer close(done)
		for _, cluster := range []string{"a", "a", "a", "a", "b"} {
			go l.run(cluster, 2, func() { <-done })
		}
		if synctest.Wait(); l.waiting() != 2 {
			t.Errorf("%d are counted", l.waiting())
		}
	})
}
