package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/internal/app/sandbox"
	"windvane.dev/windvane/test/testenv"
)

// noOperator is a cluster that has nothing of Windvane's but its CRDs.
func noOperator(name string) contender {
	return contender{name: name, api: releaseAPI, start: func(r *rig) {
		r.cluster.Install(r.t)
		r.program = nobody{}
	}}
}

// shell runs commands as a user of its own, so that the audit log tells their requests from the operator's.
type shell struct {
	*rig
	home string
}

const shellUser = "shell"

func (r *rig) newShell() shell {
	home, err := os.MkdirTemp("", "bench-")
	r.must(err)
	r.t.Cleanup(func() { os.RemoveAll(home) })
	config, err := r.cluster.ConfigFor(shellUser, "system:masters")
	r.must(err)
	r.must(sandbox.WriteKubeconfig(config, filepath.Join(home, "kubeconfig")))
	return shell{r, home}
}

func (s shell) tool(name string) string {
	path, err := testenv.FindTool(name)
	s.must(err)
	return path
}

// file writes YAML, and returns its path.
func (s shell) file(name string, content any) string {
	text, err := yaml.Marshal(content)
	s.must(err)
	path := filepath.Join(s.home, name)
	s.must(os.WriteFile(path, text, 0o600))
	return path
}

func (s shell) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.ctx, program, args...)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + s.home, "KUBECONFIG=" + filepath.Join(s.home, "kubeconfig"),
	}
	return cmd
}

// run returns what a command and its children cost. It must succeed, and print the text.
func (s shell) run(text, program string, args ...string) (p phase) {
	var out bytes.Buffer
	cmd := s.command(program, args...)
	cmd.Stdout, cmd.Stderr = &out, &out
	began, ended := time.Now(), make(chan error)
	s.must(cmd.Start())
	go func() {
		err := cmd.Wait()
		p.wall = time.Since(began)
		ended <- err
	}()
	for tick := time.Tick(200 * time.Millisecond); ; {
		select {
		case <-tick:
			p.memory = max(p.memory, memoryOf(cmd.Process.Pid))
		case err := <-ended:
			differs := args[0] == "diff" && cmd.ProcessState.ExitCode() == 1
			if (err != nil && !differs) || !strings.Contains(out.String(), text) {
				s.t.Fatalf("%s should succeed and print %q: %v\n%s", cmd, text, err, out.Bytes()[max(out.Len()-4000, 0):])
			}
			p.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			p.requests = s.cluster.Requests(s.t, shellUser, began)
			return p
		}
	}
}

// show runs a command that only reads, and reports it. Its first word is windvane or a tool.
func (s shell) show(prefix, line, text string) {
	words, program := strings.Fields(line), *binary
	if words[0] != "windvane" {
		program = s.tool(words[0])
	}
	s.run(text, program, append(words[1:], "-n", namespace)...).report(prefix+line, 1)
}

// report prints what a phase cost. Memory is left out if it ended before the first sample.
func (p phase) report(what string, releases int) {
	measured := fmt.Sprintf("%.2f s, %.2f s of CPU, %d requests", p.wall.Seconds(), p.cpu.Seconds(), len(p.requests))
	if p.memory > 0 {
		measured += ", " + p.memory.String()
	}
	report(what, measured, "none")
	if *verbose {
		p.breakDown(releases)
	}
}
