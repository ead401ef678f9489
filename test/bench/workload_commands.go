package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"windvane.dev/windvane/test/testenv"
)

// peerSample bounds the loops of other programs, whose time is the same for each item.
const peerSample = 50

// withCommands previews an edit against the operator's releases. It then stops the operator, and installs them again.
func (in *input) withCommands(r *rig) {
	file := filepath.Join(in.tempDir(), "releases.json")
	items := append(in.keySecret(), in.releases()...)
	list, err := json.Marshal(values{"apiVersion": "v1", "kind": "List", "items": items})
	r.must(err)
	r.must(os.WriteFile(file, list, 0o600))
	for name, text := range in.uncommitted {
		r.must(os.WriteFile(filepath.Join(in.repo.Dir, name), []byte(text), 0o600))
	}
	run := func(door string, exit int, mark string, count int, args ...string) {
		p, out := in.command(exit, *binary, args...)
		if found := strings.Count(out, mark); found != count {
			r.t.Fatalf("%s printed %q %d times, not %d:\n%.4000s", door, mark, found, count, out)
		}
		in.print(door, p, "")
	}
	cluster := []string{"--kubeconfig", r.cluster.Kubeconfig, "--system-namespace", r.operator.SystemNamespace}
	run("diff --checkout", 1, ": upgrade from", 1,
		append(cluster, "diff", "-n", namespace, "--checkout", in.repo.Dir, "--trusted")...)
	r.program.Stop()
	run("render", 0, "\nkind: ", in.objects, "render", "-f", file)
	run("render --checkout", 0, "\nkind: ", in.objects, "render", "-f", file, "--checkout", in.repo.Dir)
	p, _ := in.command(0, *binary, append(cluster, "apply", "-n", "default", "-f", file)...)
	in.print("apply", p, "")
}

// command runs a program to its end. Its CPU time and memory include those of its children.
func (in *input) command(exit int, program string, args ...string) (p phase, output string) {
	var out bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = &out, &out
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + in.tempDir(), "KUBECONFIG=" + os.DevNull}
	began, done := time.Now(), make(chan error)
	if err := cmd.Start(); err != nil {
		in.t.Fatalf("%v", err)
	}
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case <-time.After(20*time.Millisecond + time.Since(began)/20):
			p.memory = max(p.memory, memoryOf(cmd.Process.Pid))
		case err := <-done:
			if cmd.ProcessState.ExitCode() != exit {
				in.t.Fatalf("%s: %v\n%s", cmd, err, out.Bytes()[max(0, out.Len()-4000):])
			}
			p.wall, p.cpu = time.Since(began), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
			return p, out.String()
		}
	}
}

func (in *input) tempDir() string {
	dir, err := os.MkdirTemp("", "bench-")
	if err != nil {
		in.t.Fatalf("%v", err)
	}
	in.t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

// cloneAndFetch has git fetch each commit without its history. It writes no work tree.
func (in *input) cloneAndFetch() {
	dir := in.tempDir()
	in.command(0, "git", "init", "--bare", dir)
	for i, c := range slices.Concat([]commit{{name: "install"}}, in.commits) {
		p, _ := in.command(0, "git", "-C", dir, "fetch", "--depth=1", in.repo.URL, "+"+in.hashes[i]+":refs/heads/main")
		in.print("git fetch --depth=1: "+c.name, p, "")
	}
}

func (in *input) kustomizeEach() {
	kubectl, err := testenv.FindTool("kubectl")
	if err != nil {
		in.t.Fatalf("%v", err)
	}
	in.loop("kubectl kustomize", in.names, func(name string) {
		in.command(0, kubectl, "--kubeconfig", os.DevNull, "kustomize", filepath.Join(in.repo.Dir, in.releasePath+name))
	})
}

func (in *input) decryptEach() {
	in.loop("sops decrypt", slices.Sorted(maps.Keys(in.files)), func(name string) {
		if _, ok := in.key.Decrypt(name, in.files[name]); !ok {
			in.t.Fatalf("sops cannot decrypt %s", name)
		}
	})
}

func (in *input) loop(peer string, items []string, work func(string)) {
	items = items[:min(len(items), peerSample)]
	began := time.Now()
	for _, item := range items {
		work(item)
	}
	fmt.Printf("%-36s %-32s %6.1f ms for each, in a loop of %d\n",
		in.what, peer, time.Since(began).Seconds()*1000/float64(len(items)), len(items))
}
