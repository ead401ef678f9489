// Package weave tests `windvane run --serve weave`.
package weave

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"windvane.dev/windvane/test/harness"
)

func TestMain(m *testing.M) {
	harness.Serve = []string{"weave"}
	os.Exit(harness.Main(m))
}

const (
	kind        = "Pipeline.pipelines.weave.works"
	clusterKind = "GitopsCluster.gitops.weave.works"
	level       = "--enable-level-triggered"
	ready       = `status.conditions[?(@.type=="Ready")]`
)

// prepare gives the cluster the CRDs that are not Windvane's to install. A run against upstream's replaces it.
var prepare = func(h *harness.H) {
	h.Apply(`
		apiVersion: apiextensions.k8s.io/v1
		kind: CustomResourceDefinition
		metadata: {name: gitopsclusters.gitops.weave.works}
		spec:
		  group: gitops.weave.works
		  scope: Namespaced
		  names: {kind: GitopsCluster, plural: gitopsclusters}
		  versions:
		    - {name: v1alpha1, served: true, storage: true, subresources: {status: {}},
		       schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`)
}

var prepared sync.Once

// world has an operator of its own, and one Pipeline, shop, of an application of the kind App.
type world struct {
	*harness.H
	routes string

	mu        sync.Mutex
	forwarded []fluxEvent
}

type fluxEvent struct {
	Reason, Message, Severity, ReportingController string
	Metadata                                       map[string]string
}

func newWorld(t *testing.T, flags ...string) *world {
	t.Helper()
	w := &world{}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var event fluxEvent
		if json.NewDecoder(r.Body).Decode(&event) == nil {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.forwarded = append(w.forwarded, event)
		}
	}))
	t.Cleanup(receiver.Close)
	t.Parallel()
	address := harness.FreeAddress(t)
	w.routes = "http://" + address
	w.H = harness.New(t, harness.Serial(), harness.Private(slices.Concat([]string{
		"--promotion-hook-bind-address", address, "--promotion-hook-rate-limit", "1000", "--events-addr", receiver.URL, "--allow-hosts", "127.0.0.1",
	}, flags)...))
	prepared.Do(func() { prepare(w.H) })
	t.Cleanup(func() {
		if t.Failed() {
			status, _ := w.Try("kubectl", "get", "pipelines.pipelines.weave.works,events", "--output=yaml")
			t.Log(status, w.Operator.Log())
		}
	})
	return w
}

// pipeline creates shop from the YAML of its spec, in which $APP stands for the appRef.
func (w *world) pipeline(spec string, annotations ...string) {
	w.T.Helper()
	spec = strings.ReplaceAll(harness.Dedent(spec), "$APP", fmt.Sprintf("{apiVersion: %s/v1, kind: App, name: shop}", w.Group))
	object := w.Parse(fmt.Sprintf("apiVersion: pipelines.weave.works/v1alpha1\nkind: Pipeline\nmetadata: {name: shop, annotations: {%s}}\nspec:\n  %s",
		strings.Join(annotations, ", "), strings.ReplaceAll(spec, "\n", "\n  ")))[0]
	object.SetNamespace(w.Namespace)
	w.Assign(object)
	w.Resource(kind)
	w.Create(object)
}

func (w *world) await(path, want string) {
	w.T.Helper()
	w.AwaitField(kind, "shop", path, want)
}

func (w *world) awaitCondition(condition string, parts ...string) {
	w.T.Helper()
	w.Await("the condition "+condition, func() error {
		message := w.Field(kind, "shop", fmt.Sprintf("status.conditions[?(@.type==%q)].message", condition))
		if slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(message, part) }) {
			return fmt.Errorf("its message is %q", message)
		}
		return nil
	})
}

func (w *world) awaitApproval(environment, revision string) {
	w.T.Helper()
	w.await("status.environments."+environment+".waitingApproval.revision", revision)
}

func (w *world) awaitEvent(reason, part string) (found corev1.Event) {
	w.T.Helper()
	w.Eventually("the event "+reason+" with "+part, func() bool {
		var events corev1.EventList
		w.Must(w.Client.List(w.T.Context(), &events, client.InNamespace(w.Namespace)))
		for _, found = range events.Items {
			if found.Reason == reason && strings.Contains(found.Message, part) {
				return true
			}
		}
		return false
	})
	return found
}

// awaitPromotions waits until --events-addr has had exactly these, each as in "prod 1.2.0". They are
// sent in order, so the last one also shows that no other came before it.
func (w *world) awaitPromotions(want ...string) {
	w.T.Helper()
	w.Await("promotions", func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		var got []string
		for _, e := range w.forwarded {
			if e.Reason == "Promote" && e.ReportingController == "pipeline-controller" && e.Severity == "info" {
				got = append(got, e.Metadata["environment"]+" "+e.Metadata["version"])
			}
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("they are %q, not %q", got, want)
		}
		return nil
	})
}

// wantIdle restarts the operator, and fails if that writes anything. A second Pipeline shows when it is at work.
func (w *world) wantIdle() {
	w.T.Helper()
	w.Operator.Stop()
	mark, other := w.Mark(), w.Sibling()
	w.Operator.Start()
	probe := &world{H: other}
	probe.pipeline("appRef: $APP\nenvironments: [{name: dev, targets: [{namespace: none}]}]")
	probe.await("status.observedGeneration", "1")
	// An event of the process that was stopped may reach the server late.
	if writes := w.Writes(mark).Except("events"); len(writes) > 0 {
		w.T.Fatalf("a restart wrote\n%s", writes)
	}
}

// succeeded is Flux's event for a revision in a namespace.
func (w *world) succeeded(namespace, revision string) string {
	return fmt.Sprintf(`{"involvedObject": {"apiVersion": "%s/v1", "kind": "App", "name": "shop", "namespace": %q},
		"severity": "info", "metadata": {"revision": %q}}`, w.Group, namespace, revision)
}

func (w *world) path(route string, rest ...string) string {
	return "/" + route + "/" + w.Namespace + "/shop/" + strings.Join(rest, "/")
}

type reply struct {
	status int
	header http.Header
	text   string
}

func (w *world) call(method, path, body, signature string) reply {
	w.T.Helper()
	req, err := http.NewRequestWithContext(w.T.Context(), method, w.routes+path, strings.NewReader(body))
	w.Must(err)
	req.Header.Set("X-Signature", signature)
	req.Close = true // the operator may have been restarted by the next
	resp, err := http.DefaultClient.Do(req)
	w.Must(err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	w.Must(err)
	return reply{resp.StatusCode, resp.Header, string(text)}
}

// post wants a status. A slow machine may be told that its call was accepted, and then asks again.
func (w *world) post(status int, path, body, signature string) (got reply) {
	w.T.Helper()
	w.Eventually("an outcome", func() bool {
		got = w.call(http.MethodPost, path, body, signature)
		return got.status != http.StatusAccepted || status == http.StatusAccepted
	})
	if got.status != status {
		w.T.Fatalf("POST %s: got %d %q, want %d", path, got.status, got.text, status)
	}
	return got
}

// report tells of a success in an environment whose namespace has its name.
func (w *world) report(status int, environment, revision string) reply {
	w.T.Helper()
	return w.post(status, w.path("promotion", environment), w.succeeded(environment, revision), "")
}

func (w *world) approve(status int, environment, revision string) reply {
	w.T.Helper()
	return w.post(status, w.path("approval", environment, revision), "", "")
}

func signWith(name string, algorithm func() hash.Hash, key, message string) string {
	mac := hmac.New(algorithm, []byte(key))
	mac.Write([]byte(message))
	return fmt.Sprintf("%s=%x", name, mac.Sum(nil))
}

func sign(key, message string) string { return signWith("sha256", sha256.New, key, message) }
