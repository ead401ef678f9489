package install

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func run(t *testing.T, dir string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return string(out)
}

// demo runs the demo until the test ends, in a folder that is not the checkout, and returns its kubeconfig.
func demo(t *testing.T, program string, env ...string) string {
	dir := t.TempDir()
	kubeconfig := filepath.Join(dir, "kubeconfig")
	cmd := exec.CommandContext(t.Context(), program, "sandbox", "--demo", "--kubeconfig", kubeconfig)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	must(0, cmd.Start())(t)
	running, ended := context.WithCancel(context.Background())
	go func() {
		_ = cmd.Wait() // Its output says why it ended.
		ended()
	}()
	t.Cleanup(func() { <-running.Done() })

	err := wait.PollUntilContextTimeout(running, 100*time.Millisecond, 5*time.Minute, true, func(context.Context) (bool, error) {
		_, err := os.Stat(kubeconfig)
		return err == nil, nil
	})
	if errors.Is(err, context.Canceled) {
		t.Fatal("the demo ended before it was ready")
	}
	must(0, err)(t)
	run(t, dir, program, "wait", "hello", "--timeout", "1m", "--kubeconfig", kubeconfig)
	return kubeconfig
}
