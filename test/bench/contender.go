package main

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

// contender is one way to get releases installed.
type contender struct {
	// key is for the flag -contenders, and name for the results.
	key, name string
	api       api
	// start sets the rig's program and user.
	start func(*rig)
}

// program is the processes of a contender.
type program interface {
	Start()
	Stop()
	Crashed() error
	// PIDs need not list their children.
	PIDs() []int
}

// order is a release, in no tool's words.
type order struct {
	chart  string
	values values
	// after is the release that it depends on, if any.
	after string
}

// api is a kind of resource that declares a release.
type api struct {
	resource schema.GroupVersionResource
	kind     string
	// prepare makes what all releases share.
	prepare func(*rig)
	spec    func(r *rig, chart string) values
}

func (a api) object(r *rig, name string, o order) *unstructured.Unstructured {
	spec := a.spec(r, o.chart)
	if o.values != nil {
		spec["values"] = o.values
	}
	if o.after != "" {
		spec["dependsOn"] = []values{{"name": o.after}}
	}
	return &unstructured.Unstructured{Object: values{
		"apiVersion": a.resource.GroupVersion().String(), "kind": a.kind, "metadata": map[string]any{"name": name}, "spec": spec,
	}}
}

var releaseAPI = api{
	resource: v1.GroupVersion.WithResource("releases"), kind: "Release", prepare: func(*rig) {},
	spec: func(r *rig, chart string) values {
		return values{"source": values{"helm": values{"url": r.repo.URL, "chart": chart}}}
	},
}

var (
	windvane = contender{"windvane", "Windvane", releaseAPI, func(r *rig) { r.startWindvane() }}
	serving  = contender{"serving", "Windvane, on HelmReleases", helmReleaseAPI, func(r *rig) {
		r.installFluxCRDs()
		r.startWindvane("--serve", "flux-v2,flux-sources")
	}}
)

func (r *rig) startWindvane(flags ...string) {
	r.cluster.Install(r.t)
	r.operator = harness.StartOperator(r.t, r.cluster, harness.OperatorConfig{Name: "bench", LogLevel: "info", Flags: append(flags, strings.Fields(*moreFlags)...)})
	r.program, r.user = operator{r.operator}, r.operator.User
}

type operator struct{ *harness.Operator }

func (o operator) PIDs() []int { return []int{o.PID()} }
