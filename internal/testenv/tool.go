// Package testenv finds the real programs that tests run against. `make tools` installs them.
//
// It has no dependencies; the package cluster beneath it starts a control plane.
package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Tests may change directory, so the repository is searched for from where the process began.
var startDir, errStartDir = os.Getwd()

// Tool returns the absolute path of a program, such as "helm" (version 4), "helm3", "kubectl",
// "docker-registry" or "git". A missing one fails the test: a skip would pass for a success.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := FindTool(name)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// FindTool is Tool for code that has no test to fail. It looks in ToolDir, then on PATH.
func FindTool(name string) (string, error) {
	if dir, err := ToolDir(); err == nil {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%s is neither in .tools/bin nor on PATH: run `make tools`", name)
	}
	return path, nil
}

// ToolDir returns the repository's .tools/bin, to go first on the PATH of a program under test.
func ToolDir() (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	return filepath.Join(root, ".tools", "bin"), nil
}

// Root returns the top directory of the repository in which the process was started.
func Root() (string, error) {
	if errStartDir != nil {
		return "", fmt.Errorf("find the repository: %w", errStartDir)
	}
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("no go.mod above " + startDir + ": run this inside the repository")
}
