package render

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

const doomedVariable = "WINDVANE_TEST_DOOMED_PARENT"

// beDoomedParent starts an endless render, and prints a line when it is under way.
func beDoomedParent() {
	if os.Getenv(doomedVariable) == "" {
		return
	}
	p := NewPool(Options{})
	_, _ = p.Render(context.Background(), notes("warm"))
	pid := p.children.idle[0].cmd.Process.Pid
	in := notes(`{{ lookup "v1" "Pod" "" "" }}` + endless)
	in.Lookup = func(context.Context, Lookup) (map[string]any, error) {
		fmt.Println(pid)
		return nil, nil
	}
	_, _ = p.Render(context.Background(), in)
	os.Exit(1)
}

func TestChildDiesWithKilledParent(t *testing.T) {
	t.Parallel()
	parent := exec.CommandContext(t.Context(), os.Args[0])
	parent.Env = append(os.Environ(), doomedVariable+"=1")
	stdout, err := parent.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	pid, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	// The child lowers its priority once it has been in the loop for a while.
	await(t, "the child is deep in its template", func() bool { return strings.HasSuffix(processState(pid), " 10") })
	if err := parent.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = parent.Wait()
	await(t, "the child is gone", func() bool {
		state := processState(pid)
		return state == "" || state[0] == 'Z'
	})
}

// processState returns a process's state and niceness, or nothing if it does not exist.
func processState(pid string) string {
	out, _ := exec.Command("ps", "-o", "state=", "-o", "nice=", "-p", strings.TrimSpace(pid)).Output()
	return strings.TrimSpace(string(out))
}
