package main

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "windvane.dev/windvane/api/v1"
)

// floor is a bare client that makes only the writes that no tool can avoid: the objects that change, a record of the
// revision, the old record's new status, and the resource's status. It checks nothing, and waits for no health.
var floor = contender{"floor", "The floor", releaseAPI, func(r *rig) {
	r.cluster.Install(r.t)
	r.program, r.user = nobody{}, floorUser
	r.follow = r.floorWriter(templates)
}}

func (r *rig) floorWriter(templates []string) func(name string, revision int, v values) error {
	bare := r.floorClient()
	return func(name string, revision int, v values) error {
		if err := writeRevision(r, bare, templates, name, revision, v); err != nil {
			return err
		}
		return writeStatus(r, bare, name, revision)
	}
}

// followRedis has the floor write redis's objects, which helm renders beforehand. Each revision changes them all.
func (r *rig) followRedis(v values) {
	s := r.newShell()
	manifest, err := s.command(s.tool("helm"), "template", "the-release", *redisDir, "-n", namespace,
		"-f", s.file("values.yaml", v), "--set", "commonAnnotations.round=the-round").Output()
	r.must(err)
	asTemplate := strings.NewReplacer("the-release", "{{ .Release.Name }}", "the-round", "{{ .Values.message }}")
	write := r.floorWriter(strings.Split(asTemplate.Replace(string(manifest)), "\n---\n"))
	r.follow = func(name string, revision int, _ values) error {
		return write(name, revision, values{"message": fmt.Sprint("round-", revision)})
	}
}

const floorUser = "floor"

func (r *rig) floorClient() client.Client {
	config, err := r.cluster.ConfigFor(floorUser, "system:masters")
	r.must(err)
	return r.bareClient(config, namespace)
}

// bareClient writes in one namespace. It makes no request for discovery.
func (r *rig) bareClient(config *rest.Config, namespace string) client.Client {
	config.QPS = -1
	bare, err := client.New(config, client.Options{Scheme: r.cluster.Client.Scheme(), Mapper: r.cluster.Client.RESTMapper()})
	r.must(err)
	return client.WithFieldOwner(client.NewNamespacedClient(bare, namespace), r.user)
}

func applyText(r *rig, bare client.Client, text string) error {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), object); err != nil {
		return err
	}
	return bare.Apply(r.ctx, client.ApplyConfigurationFromUnstructured(object))
}

func writeRevision(r *rig, bare client.Client, templates []string, name string, revision int, v values) error {
	message, _ := v["message"].(string)
	fill := strings.NewReplacer("{{ .Release.Name }}", name, "{{ .Values.message }}", cmp.Or(message, "one"), "{{ .Values.replicas }}", "0", "{{ .Values.image }}", goodImage)
	for _, template := range templates {
		if revision > 1 && !strings.Contains(template, ".Values.message") {
			continue
		}
		if err := applyText(r, bare, fill.Replace(template)); err != nil {
			return err
		}
	}
	record := func(revision int, status string) *corev1.Secret {
		return &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s.v%d", name, revision), Labels: map[string]string{"status": status}},
			StringData: map[string]string{"release": strings.Join(templates, "---")},
		}
	}
	if err := bare.Create(r.ctx, record(revision, "deployed")); err != nil {
		return err
	}
	if revision == 1 {
		return nil
	}
	return bare.Update(r.ctx, record(revision-1, "superseded"))
}

func writeStatus(r *rig, bare client.Client, name string, revision int) error {
	release := &v1.Release{ObjectMeta: metav1.ObjectMeta{Name: name}}
	return writeReady(r, bare, release, fmt.Sprintf(`"observedGeneration": %d, "revision": %[1]d`, revision))
}

// writeReady writes a status of some fields, given in JSON, and the condition Ready.
func writeReady(r *rig, bare client.Client, resource client.Object, fields string) error {
	status := fmt.Appendf(nil, `{"status": {%s, "conditions": [{"type": "Ready", "status": "True",
		"reason": "Written", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}}`, fields)
	return bare.Status().Patch(r.ctx, resource, client.RawPatch(types.MergePatchType, status))
}

// nobody is the program of a contender that has no process of its own.
type nobody struct{}

func (nobody) Start()         {}
func (nobody) Stop()          {}
func (nobody) Crashed() error { return nil }
func (nobody) PIDs() []int    { return nil }
