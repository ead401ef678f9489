package main

import (
	"context"
	"encoding/json"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/source/sourcetest"
	"windvane.dev/windvane/test/harness"
)

const (
	namespace = "bench"
	chartName = "app"
	goodImage = "sandbox/ok"
)

// rig is a fresh cluster with an operator, and a repository that serves the benchmark's chart.
type rig struct {
	t        *sourcetest.Standalone
	ctx      context.Context
	cluster  *harness.Cluster
	operator *harness.Operator
	repo     *sourcetest.Repo
	releases *board
}

func newRig(t *sourcetest.Standalone) *rig {
	r := &rig{t: t, cluster: harness.StartCluster(t), repo: sourcetest.NewRepo(t)}
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	r.ctx = ctx
	r.cluster.Install(t)
	r.must(r.cluster.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
	r.repo.Publish(chart(chartName, "1.0.0"))
	config := harness.OperatorConfig{Name: "bench", LogLevel: "info"}
	if *workers != "" {
		config.Flags = []string{"--workers", *workers}
	}
	r.operator = harness.StartOperator(t, r.cluster, config)
	r.releases = r.watchReleases()
	return r
}

func (r *rig) must(err error) {
	if err != nil {
		r.t.Fatalf("%v", err)
	}
}

// chart has four objects. Its value "message" reaches the ConfigMap and the Deployment.
func chart(name, version string) harness.Files {
	return harness.Chart(name, version, harness.Values("message: one\nreplicas: 0\nimage: "+goodImage+"\n"), harness.Templates(
		"apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: {{ .Release.Name }}",
		harness.ConfigMap("{{ .Release.Name }}", "{{ .Values.message }}"), `
		apiVersion: v1
		kind: Service
		metadata:
		  name: {{ .Release.Name }}
		spec:
		  selector:
		    app: {{ .Release.Name }}
		  ports:
		    - {name: http, port: 80}
		`, `
		apiVersion: apps/v1
		kind: Deployment
		metadata:
		  name: {{ .Release.Name }}
		spec:
		  replicas: {{ .Values.replicas }}
		  selector:
		    matchLabels:
		      app: {{ .Release.Name }}
		  template:
		    metadata:
		      labels:
		        app: {{ .Release.Name }}
		    spec:
		      serviceAccountName: {{ .Release.Name }}
		      containers:
		        - name: main
		          image: {{ .Values.image }}
		          env:
		            - name: MESSAGE
		              value: {{ .Values.message | quote }}
		`))
}

type values map[string]any

// spec releases the benchmark's chart.
func (r *rig) spec(v values) v1.ReleaseSpec {
	spec := v1.ReleaseSpec{Source: v1.Source{Helm: &v1.HelmSource{URL: r.repo.URL, Chart: chartName}}}
	if v != nil {
		data, _ := json.Marshal(v) // It holds strings and numbers.
		spec.Values = &runtime.RawExtension{Raw: data}
	}
	return spec
}

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%04d", prefix, i)
	}
	return names
}

// create makes a Release of each name.
func (r *rig) create(names []string, spec func(i int) v1.ReleaseSpec) {
	r.each(names, func(i int, release *v1.Release) error {
		release.Spec = spec(i)
		return r.cluster.Client.Create(r.ctx, release)
	})
}

// install makes Releases of the benchmark's chart, and waits until they are Ready.
func (r *rig) install(names []string, v values) {
	r.create(names, func(int) v1.ReleaseSpec { return r.spec(v) })
	r.releases.await(names, readyAt(1))
}

// set merges values into Releases.
func (r *rig) set(names []string, v values) {
	patch, err := json.Marshal(values{"spec": values{"values": v}})
	r.must(err)
	r.each(names, func(_ int, release *v1.Release) error {
		return r.cluster.Client.Patch(r.ctx, release, client.RawPatch(types.MergePatchType, patch))
	})
}

// each writes several at a time, so that the load stays ahead of the operator.
func (r *rig) each(names []string, write func(int, *v1.Release) error) {
	var group errgroup.Group
	group.SetLimit(8)
	for i, name := range names {
		group.Go(func() error {
			return write(i, &v1.Release{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}})
		})
	}
	r.must(group.Wait())
}
