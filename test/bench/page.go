package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// page is a running `windvane ui`.
type page struct {
	shell
	// prefix begins each line of its reports.
	prefix, url string
	pid         int
}

// startPage reports how long the page takes to listen, and its memory then.
func (s shell) startPage(prefix string) page {
	cmd := s.command(*binary, "ui")
	out, err := cmd.StdoutPipe()
	s.must(err)
	began := time.Now()
	s.must(cmd.Start())
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill() // It may have ended with the rig.
		_ = cmd.Wait()
	})
	line, err := bufio.NewReader(out).ReadString('\n')
	s.must(err)
	p := page{s, prefix, strings.TrimSpace(strings.TrimPrefix(line, "Open ")), cmd.Process.Pid}
	start := phase{wall: time.Since(began), cpu: cpuOf(p.pid), memory: memoryOf(p.pid)}
	start.requests = s.cluster.Requests(s.t, shellUser, began)
	start.report(prefix+"windvane ui starts", 1)
	return p
}

// get returns a page. Given the version that a browser has, it waits for a newer one.
func (p page) get(path, version string) string {
	request, err := http.NewRequestWithContext(p.ctx, http.MethodGet, p.url+path, nil)
	p.must(err)
	request.Header.Set("Windvane-After", version)
	response, err := http.DefaultClient.Do(request)
	p.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	p.must(err)
	return string(body)
}

const pageViews = 21

// show reports the time and the size of a page, which must have the text.
func (p page) show(what, path, text string) {
	var body string
	var times []time.Duration
	used := cpuOf(p.pid)
	for range pageViews {
		began := time.Now()
		body = p.get(path, "")
		times = append(times, time.Since(began))
	}
	if !strings.Contains(body, text) {
		p.t.Fatalf("the page /%s lacks %q:\n%s", path, text, body)
	}
	each := (cpuOf(p.pid) - used) / pageViews
	report(p.prefix+"the page of "+what,
		fmt.Sprintf("%s, %d ms of CPU, %d KiB", spread(times), each.Milliseconds(), len(body)>>10), "none")
}

var pageVersion = regexp.MustCompile(`data-version="([^"]*)"`)

// showUpdates reports the time from before a release is changed until a browser that has the list gets a new one.
func (p page) showUpdates(name string) {
	var times []time.Duration
	for i := range pageViews {
		version := pageVersion.FindStringSubmatch(p.get("", ""))[1]
		began := time.Now()
		p.label(name, fmt.Sprint("update-", i))
		p.get("", version)
		times = append(times, time.Since(began))
	}
	report(p.prefix+"a change reaches the open list", spread(times), "none")
	report(p.prefix+"the page's memory after all that", memoryOf(p.pid).String(), "none")
}

func (p page) label(name, value string) {
	patch := fmt.Appendf(nil, `{"metadata": {"labels": {"bench": %q}}}`, value)
	releases := p.cluster.Dynamic.Resource(p.api.resource).Namespace(namespace)
	_, err := releases.Patch(p.ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	p.must(err)
}

// read times the commands that read, and the page, among many releases that are at their second revision.
func (r *rig) read(names []string) {
	s, prefix, last := r.newShell(), fmt.Sprintf("At %d: ", len(names)), names[len(names)-1]
	s.run("", s.tool("kubectl"), "api-resources") // This fills its cache of discovery.
	for _, line := range []string{
		"kubectl get releases", "windvane get", "kubectl get releases -o json", "windvane get -o json",
		"kubectl get release " + last, "windvane get " + last, "windvane status " + last, "windvane wait " + last,
	} {
		s.show(prefix, line, last)
	}
	s.show(prefix, "helm history "+last, "superseded")
	s.show(prefix, "windvane history "+last, "superseded")
	s.show(prefix, "windvane diff "+last+" --from 1", "two")
	p := s.startPage(prefix)
	p.show("all releases", "", names[0])
	p.show("a search", "?q="+last, "releases/"+namespace+"/"+last)
	p.show("one release", "releases/"+namespace+"/"+last, "ConfigMap")
	p.show("its history", "releases/"+namespace+"/"+last+"?tab=history", "two")
	p.showUpdates(names[0])
}
