package source_test

import (
	"bytes"
	"crypto/rand"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"windvane.dev/windvane/internal/inputs/source/sourcetest"
)

var pullRefs = flag.Int("pull-refs", 1000, "how many refs of pull requests the repository has whose polls are measured")

func TestAPollLeavesOutPullRequests(t *testing.T) {
	t.Parallel()
	h, server := start(t), sourcetest.NewGitServer(t)
	repo := server.Repo("shop")
	commit := repo.Commit(files{"a.yaml": "a"})
	var refs []byte
	for i := range *pullRefs {
		refs = fmt.Appendf(refs, "%s refs/pull/%d/head\n", commit, i+1)
	}
	if err := os.WriteFile(filepath.Join(repo.Dir, ".git", "packed-refs"), refs, 0o600); err != nil {
		t.Fatal(err)
	}
	var sent atomic.Int64
	req := git(front(t, server.URL, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		answer := recorded(next, r)
		sent.Add(int64(answer.Body.Len()))
		maps.Copy(w.Header(), answer.Header())
		_, _ = answer.Body.WriteTo(w)
	})+repo.Path, "main", "")
	h.artifact("a", req)
	poll := func(sync string) int64 {
		sent.Store(0)
		req.Sync = sync
		h.artifact("a", req)
		return sent.Load()
	}

	v2 := poll("v2")
	server.OnlyV0()
	v0 := poll("v0")
	t.Logf("with %d refs of pull requests, the answers to a poll have %d bytes in protocol v2 and %d in v0", *pullRefs, v2, v0)
	if v2 > 1000 || v0 < int64(len(refs)) {
		t.Errorf("a poll takes %d bytes in v2 and %d in v0", v2, v0)
	}
}

func TestACommitThatIsRefusedByItsHashIsFoundInTheHistory(t *testing.T) {
	t.Parallel()
	server := sourcetest.NewGitServer(t)
	repo, ssh := server.Repo("shop"), server.SSH()
	buried := repo.Commit(files{"a.yaml": "buried"})
	repo.Commit(files{"a.yaml": "new"})
	repo.Git("config", "uploadpack.allowTipSHA1InWant", "true")
	// A server may speak v2, and still give out only what its refs point at.
	tipsOnly := front(t, server.URL, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if refusal := "ERR want " + buried + " not valid"; bytes.Contains(body, []byte("want "+buried)) {
			fmt.Fprintf(w, "%04x%s", len(refusal)+4, refusal)
			return
		}
		next.ServeHTTP(w, r)
	})
	if a := start(t).artifact("v2", git(tipsOnly+repo.Path, buried, "")); unpack(t, a)["a.yaml"] != "buried" {
		t.Errorf("v2: got %v", unpack(t, a))
	}

	// Over SSH, git means allow-tip-sha1-in-want as it is written.
	server.OnlyV0()
	if a := start(t).artifact("v0", withSecret(git(ssh.URL+repo.Path, buried, ""), ssh.Secret)); unpack(t, a)["a.yaml"] != "buried" {
		t.Errorf("v0: got %v", unpack(t, a))
	}
}

func TestALaterFetchBringsOnlyWhatHasChanged(t *testing.T) {
	t.Parallel()
	server := sourcetest.NewGitServer(t)
	h, repo, want := start(t), server.Repo("shop"), files{}
	for i := range 20 {
		for range 400 {
			want[fmt.Sprint(i, "/a.yaml")] += rand.Text() + "\n"
		}
	}
	var sent atomic.Int64
	var refuseHaves atomic.Bool
	address := front(t, server.URL, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if refuseHaves.Load() && bytes.Contains(body, []byte("have ")) {
			http.Error(w, "not supported", http.StatusBadRequest)
			return
		}
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		maps.Copy(w.Header(), answer.Header())
		sent.Add(int64(answer.Body.Len()))
		_, _ = w.Write(answer.Body.Bytes())
	})
	fetch := func(what string, whole bool) {
		t.Helper()
		sent.Store(0)
		got := unpack(t, h.artifact("a", git(address+repo.Path, repo.Commit(want), "")))
		if !maps.Equal(got, want) || (sent.Load() > 100_000) != whole {
			t.Errorf("%s: %d bytes were sent, and the files are equal: %t", what, sent.Load(), maps.Equal(got, want))
		}
	}
	fetch("the first commit", true)
	want["0/a.yaml"] += "edited\n"
	fetch("an edit", false)
	repo.Git("mv", "1", "moved")
	want["moved/a.yaml"] = want["1/a.yaml"]
	delete(want, "1/a.yaml")
	fetch("a move", false)
	fetch("an empty commit", false)

	refuseHaves.Store(true)
	fetch("a server that refuses", true)
	refuseHaves.Store(false)
	repo.Git("commit", "--quiet", "--amend", "--allow-empty", "--message=Rewritten")
	repo.Git("reflog", "expire", "--expire=now", "--all")
	repo.Git("gc", "--quiet", "--prune=now")
	fetch("a server that has lost the last commit", true)
}

func TestAMistypedCommitFetchesNoHistory(t *testing.T) {
	t.Parallel()
	h, repo := start(t), sourcetest.NewGitServer(t).Repo("shop")
	repo.Commit(files{"a.yaml": "a"})
	h.refused("a", git(repo.URL, strings.Repeat("a", 40), ""), "no branch or tag")
	h.Forget(owner("a"))
	if polls, fetches := repo.Polls(), repo.Fetches(); polls < 2*fetches {
		t.Errorf("%d fetches in %d connections, want only one for each listing", fetches, polls)
	}
}

func TestARepositoryOfSHA256IsExplained(t *testing.T) {
	inEachProtocol(t, func(t *testing.T, server *sourcetest.GitServer) {
		repo := server.Repo("shop")
		if err := os.RemoveAll(filepath.Join(repo.Dir, ".git")); err != nil {
			t.Fatal(err)
		}
		repo.Git("init", "--quiet", "--object-format=sha256")
		repo.Commit(files{"a.yaml": "a"})
		start(t).refused("a", git(repo.URL, "", ""), "does not use SHA-1")
	})
}
