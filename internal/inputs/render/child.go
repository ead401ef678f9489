package render

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"windvane.dev/windvane/internal/core/limits"
)

// child is the parent's handle on one child process. One goroutine uses it at a time.
type child struct {
	cmd    *exec.Cmd
	in     io.Writer
	out    io.Reader
	stderr stderrTail
	// expiry runs while the child is idle.
	expiry *time.Timer
}

func startChild(memory int64) (*child, error) {
	if err := CheckProgram(); err != nil {
		return nil, err
	}
	self, err := executable()
	if err != nil {
		return nil, err
	}
	c := &child{cmd: exec.Command(self)}
	// The argument is only there to show in process lists.
	c.cmd.Args = []string{os.Args[0], "--render-child"}
	// No credential and no PATH: there is no program that a child should run.
	c.cmd.Env = []string{fmt.Sprint(childVariable, "=", memory), "GOMAXPROCS=1"}
	c.cmd.SysProcAttr = processAttributes()
	c.cmd.Stderr = &c.stderr
	if c.in, err = c.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := c.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	c.out = bufio.NewReader(out)
	return c, c.cmd.Start()
}

// kill may be called from any goroutine.
func (c *child) kill() { _ = c.cmd.Process.Kill() }

// end kills the child and waits for it. Only then may its stderr be read.
func (c *child) end() {
	c.kill()
	_ = c.cmd.Wait()
}

// exchange is the parent's side of one render.
type exchange struct {
	in     *Input
	limits limits.Set
	// known is an earlier output of the same source.
	known *Output
	// last is the child's final reply, or else its interim one.
	last reply
	// lookup is the last one asked for, and lookupErr why it failed.
	lookup    Lookup
	lookupErr error
	// busy is the child's processor time, and its waits for answers.
	busy time.Duration
}

// run performs the render. After an error the child cannot be reused. The child is killed when ctx ends.
func (x *exchange) run(ctx context.Context, c *child) (err error) {
	stopKill := context.AfterFunc(ctx, c.kill)
	defer func() {
		if !stopKill() {
			err = ctx.Err()
		}
	}()

	var message any = newRequest(x.in, x.limits, x.known.ChartID)
	for {
		if err := send(c.in, message); err != nil {
			return err
		}
		frame, err := readFrame(c.out)
		if err != nil {
			return err
		}
		var r reply
		if err := decoding.Unmarshal(frame, &r); err != nil {
			return err
		}
		x.busy += r.CPU
		asked := time.Now()
		switch {
		case r.NeedArchive:
			message = verbatim(x.in.Artifact.Archive)
		case r.Lookup != nil:
			message = x.look(ctx, *r.Lookup)
		case r.Call != nil:
			message = r.Call.answer(ctx, x.in)
		case r.Interim:
			x.last, message = r, answer{}
		case x.last.Output != nil:
			x.last.Deprioritized = r.Deprioritized
			if r.Trace != nil {
				x.last.Output.Trace = *r.Trace
			}
			return nil
		default:
			x.last = r
			return nil
		}
		x.busy += time.Since(asked)
	}
}

func (x *exchange) look(ctx context.Context, l Lookup) answer {
	var (
		object map[string]any
		data   []byte
		err    error
	)
	if x.in.Lookup != nil {
		object, err = x.in.Lookup(ctx, l)
	}
	if err == nil && len(object) > 0 {
		data, err = json.Marshal(object)
	}
	x.lookup, x.lookupErr = l, err
	if err != nil {
		return answer{Error: err.Error()}
	}
	return answer{Data: data}
}
