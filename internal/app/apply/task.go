package apply

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/driver"
	"windvane.dev/windvane/internal/kube/shard"
	"windvane.dev/windvane/internal/store/ledger"
)

// task is the work on one release.
type task struct {
	*release
	batch *batch
	// index is that of its status.
	index int
	// ended is closed once it has reached its end for the first time.
	ended chan struct{}
	// running is held while it runs again.
	running sync.Mutex
	// makeRoom lets the next task begin. It may be called more than once.
	makeRoom func()
	// conflict says that its last run has ended with one.
	conflict bool
}

func (t *task) set(state State, message string) {
	t.batch.update(t.index, func(s *Status) { s.State, s.Message = state, message })
}

// blocks returns why the releases that wait for this one cannot go on, or nil.
func (t *task) blocks() error {
	if state := t.batch.status(t.index).State; state != StateReady && state != StateDeleted {
		return fmt.Errorf("%s goes first, and has ended as %s", t.spec.Owner, state)
	}
	return nil
}

func (t *task) runInTurn(ctx context.Context) {
	defer close(t.ended)
	for _, other := range t.batch.before(t.release) {
		t.set(StateWaiting, fmt.Sprintf("%s goes first", other.spec.Owner))
		<-other.ended
		if err := other.blocks(); err != nil {
			t.set(StateSkipped, err.Error())
			return
		}
	}
	state, message := t.runQueued(ctx)
	if t.conflict && len(t.batch.tasks) > concurrentWork {
		state, message = t.runQueued(ctx) // An object may be moving here from a release that began later.
	}
	t.set(state, message)
}

func (t *task) runQueued(ctx context.Context) (State, string) {
	b := t.batch
	b.working <- struct{}{}
	t.makeRoom = sync.OnceFunc(func() { <-b.working })
	defer t.makeRoom()
	return t.runLocked(ctx, t.set)
}

// runLocked returns how the release has ended. Show gets its progress.
func (t *task) runLocked(ctx context.Context, show func(State, string)) (state State, message string) {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	doing := "it had not begun"
	note := func(state State, message string) {
		doing = message
		show(state, message)
	}
	store := t.batch.ledgers[t.spec.Owner.Namespace]
	host, _ := os.Hostname() // It only adds to a message.
	lock := ledger.Lock{
		Claim: t.spec.Claim(), Holder: fmt.Sprintf("process %d on %s", os.Getpid(), host), Period: shard.DefaultPeriod,
		Waiting: func(holder, secret string) {
			t.makeRoom()
			note(StateWaiting, fmt.Sprintf("%s holds the lock %s, which expires %s after that process has ended",
				holder, secret, shard.DefaultPeriod))
		},
	}
	for {
		var last ending
		err := store.Hold(ctx, lock, func(ctx context.Context) error {
			// The previous holder may have written the ledger since it was loaded.
			if err := store.Reload(ctx, &t.spec); err != nil {
				return err
			}
			return t.finish(ctx, &last, note, giveUp)
		})
		t.conflict = err == nil && last.result.Reason == core.ReasonConflict
		switch {
		case err == nil:
			return last.outcome(&t.spec)
		case ctx.Err() != nil:
			return StateFailed, fmt.Sprintf("%s: %s", context.Cause(ctx), doing)
		case errors.Is(err, ledger.ErrStale):
			return StateFailed, "another process has taken the release, such as an operator; nothing more was changed"
		case !errors.Is(err, ledger.ErrLockLost):
			return StateFailed, err.Error()
		}
	}
}

func (t *task) finish(ctx context.Context, last *ending, show func(State, string), giveUp func(error)) error {
	b, owner := t.batch, t.spec.Owner
	request := driver.Request{
		Spec: &t.spec, Dialects: map[schema.GroupKind]core.Dialect{dialect.Kind().GroupKind(): dialect},
		Notify: func(event core.Event) {
			if last.note(event) {
				b.update(t.index, func(s *Status) { s.addWarning(event.Message) })
			}
		},
	}
	if helm := t.spec.Source.Helm; b.options.Delete && helm != nil {
		request.Resource.Status.Chart.Name = helm.Chart // A release of another chart only has the same name.
	}
	job := driver.Job{Request: request, Ledgers: b.ledgers[owner.Namespace], StandIns: b.files.standIns, Idle: t.makeRoom}
	refreshAt := time.Now().Add(core.DependencyPoll)
	return b.driver.Finish(ctx, job, func(result core.Result, conclusion core.Conclusion) {
		last.result, last.conclusion = result, conclusion
		b.memory.writeStatus(t.release, result)
		if conclusion.Released {
			b.driver.Driver.Peers.Remove(owner)
		} else if result.State != core.StateReady && result.Holds.Plan.ID == "" {
			show(last.progress(), result.Message)
		}
		if result.Reason != core.ReasonDependencyNotReady {
			return
		}
		if time.Now().After(refreshAt) {
			if err := t.refreshDependencies(ctx, map[*task]bool{}); err != nil {
				giveUp(err)
			}
			refreshAt = time.Now().Add(core.DependencyPoll)
			b.driver.Wake(owner)
		}
		time.AfterFunc(time.Until(refreshAt), func() { b.driver.Wake(owner) })
	})
}

// refreshDependencies runs them again, since a release may need more of one than it had at its end: a commit that was
// pushed in between, or an output that had no value yet.
func (t *task) refreshDependencies(ctx context.Context, done map[*task]bool) error {
	for _, other := range t.batch.before(t.release) {
		if done[other] {
			continue
		}
		done[other] = true
		if err := other.refreshDependencies(ctx, done); err != nil {
			return err
		}
		other.running.Lock()
		if other.blocks() == nil {
			other.set(other.runLocked(ctx, func(State, string) {}))
		}
		other.running.Unlock()
		if err := other.blocks(); err != nil {
			return err
		}
	}
	return nil
}
