package release

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/internal/cluster"
	"windvane.dev/windvane/internal/manifest"
	"windvane.dev/windvane/internal/release"
	"windvane.dev/windvane/internal/render"
)

const (
	// renderPatience is how long a worker stays with a render. Most are done by
	// then, and the wait keeps a whole fleet's output from piling up in memory.
	renderPatience = 250 * time.Millisecond
	// secondClock differs from now in every unit that a template may print.
	secondClock = 400*24*time.Hour + time.Hour + time.Minute + time.Second
)

// renderKey is what a render is for. A render for anything else cancels it.
type renderKey struct {
	revision int
	upgrade  bool
	// twice renders again at another time, which shows the fields that are random.
	twice bool

	inputs   release.Inputs
	client   *cluster.Client
	skipCRDs bool
}

// comparison names a head that was found to differ from some inputs, so that it is not compared again.
type comparison struct {
	inputs release.Inputs
	head   int
	apis   *cluster.APIs
}

// rendered is a render's result.
type rendered struct {
	*render.Output
	values          map[string]any
	revision, again *manifest.Revision
	// asked says, for each API of someone else's that the templates mention, whether it was served.
	asked map[string]bool
}

// renderTask is a render that runs off the workers. Its fields are set before done is closed.
type renderTask struct {
	key    renderKey
	cancel context.CancelFunc
	done   chan struct{}

	result  *rendered
	err     error
	took    time.Duration
	secrets []string
}

func (s *session) dropTask() {
	if s.task != nil {
		s.task.cancel()
		s.task = nil
	}
}

// render returns the result for a key, or a wait; the release is then woken when there is one.
func (p *pass) render(key renderKey) (*rendered, error) {
	key.inputs, key.client, key.skipCRDs = *p.wanted.inputs, p.run.Client, p.intent.Policy.CRDs == release.CRDsSkip
	if p.task == nil || p.task.key != key {
		merged, err := p.mergeValues()
		if err != nil {
			return nil, err
		}
		p.startRender(key, merged)
	}
	select {
	case <-p.task.done:
		p.lookedUp, p.outcome.cost = p.task.secrets, p.task.took
		return p.task.result, p.task.err
	default:
		return nil, release.Waitf("rendering")
	}
}

func (p *pass) startRender(key renderKey, merged map[string]any) {
	p.dropTask()
	ctx, cancel := context.WithCancel(p.life)
	t := &renderTask{key: key, cancel: cancel, done: make(chan struct{})}
	p.task = t
	apis := key.client.APIs()
	input := render.Input{
		Artifact: p.wanted.source.Artifact, Name: p.intent.Release.Name, Namespace: p.intent.Release.Namespace,
		Revision: key.revision, Upgrade: key.upgrade, Values: merged, Patches: p.intent.Patches, SkipCRDs: key.skipCRDs,
		Cluster: render.Capabilities{Version: apis.Version.GitVersion, Major: apis.Version.Major, Minor: apis.Version.Minor, APIVersions: apis.Served},
		Lookup:  t.lookup,
	}
	pool, metrics, wake, detached := p.Renderer, p.metrics, p.wake, make(chan bool, 1)
	p.running.Go(func() {
		began := time.Now()
		t.result, t.err = t.render(ctx, pool, input, apis)
		t.took = time.Since(began)
		metrics.took("render", t.took)
		close(t.done)
		if <-detached && ctx.Err() == nil {
			wake()
		}
	})
	patience := time.NewTimer(renderPatience)
	defer patience.Stop()
	select {
	case <-t.done:
		detached <- false
	case <-patience.C:
		detached <- true
	}
}

func (t *renderTask) render(ctx context.Context, pool *render.Pool, input render.Input, apis *cluster.APIs) (*rendered, error) {
	once := func() (*render.Output, *manifest.Revision, error) {
		out, err := pool.Render(ctx, input)
		if err != nil {
			return nil, nil, err
		}
		revision, err := manifest.Read(manifest.Rendered{CRDs: out.CRDs, Manifest: out.Manifest, Hooks: out.Hooks}, input.Namespace, apis)
		return out, revision, err
	}
	r := &rendered{values: input.Values, asked: map[string]bool{}}
	var err error
	if r.Output, r.revision, err = once(); err != nil {
		return nil, err
	}
	if t.key.twice {
		input.ClockShift = secondClock
		if _, r.again, err = once(); err != nil {
			return nil, err
		}
	}
	own := map[string]bool{}
	for kind := range r.revision.Defined {
		own[kind.Group] = true
	}
	for _, api := range r.APIs {
		if group, _, _ := strings.Cut(api, "/"); !own[group] {
			r.asked[api] = apis.Has(api)
		}
	}
	return r, nil
}

// lookup answers the template function, as the release's account.
func (t *renderTask) lookup(ctx context.Context, l render.Lookup) (map[string]any, error) {
	kind, client := schema.FromAPIVersionAndKind(l.APIVersion, l.Kind), t.key.client
	r, err := client.APIs().Exact(kind)
	if cluster.IsNotServed(err) || (r.Namespaced && l.Namespace == "" && l.Name != "") {
		return nil, nil
	}
	var found map[string]any
	if l.Name != "" {
		var object *unstructured.Unstructured
		if object, err = client.Get(ctx, release.NewRef(kind, l.Namespace, l.Name)); object != nil {
			found = t.noteSecrets(object)
		}
	} else {
		items := []any{}
		err = client.List(ctx, kind, l.Namespace, "", func(object *unstructured.Unstructured) error {
			items = append(items, t.noteSecrets(object))
			return nil
		})
		found = map[string]any{"apiVersion": l.APIVersion, "kind": l.Kind + "List", "metadata": map[string]any{}, "items": items}
	}
	if err != nil {
		return nil, lookupError{fmt.Errorf("lookup: %w", err), r, l}
	}
	return found, nil
}

// lookupError is a failed lookup, with what it was for.
type lookupError struct {
	error
	resource cluster.Resource
	lookup   render.Lookup
}

func (e lookupError) Unwrap() error { return e.error }

func (t *renderTask) noteSecrets(object *unstructured.Unstructured) map[string]any {
	if object.GroupVersionKind().GroupKind() == release.KindSecret && object.Object["type"] != "helm.sh/release.v1" {
		t.secrets = append(t.secrets, secretData(object)...)
	}
	return object.Object
}

func secretData(secret *unstructured.Unstructured) []string {
	var texts []string
	for _, encoded := range manifest.Map(secret.Object, "data") {
		if plain, err := base64.StdEncoding.DecodeString(fmt.Sprint(encoded)); err == nil {
			texts = append(texts, string(plain))
		}
	}
	return texts
}
