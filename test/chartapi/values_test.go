package chartapi

import (
	"strconv"
	"testing"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

func TestLayersOfValues(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", harness.Values("{a: chart, b: chart, c: chart, image: {name: chart, tag: chart}}"),
		harness.Templates(harness.ConfigMap("shown", "{{ .Values.a }} {{ .Values.b }} {{ .Values.c }} {{ .Values.image.name }} {{ .Values.image.tag }}")))
	a := serve(h, "Shop", `
		values: {b: default, c: default}
		overrideValues: {image: {name: forced}}
		template: {patches: [{target: {kind: ConfigMap}, patch: "[{op: add, path: /data/patched, value: here}]"}]}`)
	a.put("main", "{c: own, image: {name: own, tag: own}}")
	a.awaitReady("main", "1.0.0", 1)
	h.WantField("ConfigMap", "shown", "data.value", "chart default own forced own")
	h.WantField("ConfigMap", "shown", "data.patched", "here")

	a.put("main", "{image: null}", v1.AnnotationUnset+": image.name")
	h.AwaitField("ConfigMap", "shown", "data.value", "chart default default forced chart")
	a.change("{values: {c: changed}}")
	h.AwaitField("ConfigMap", "shown", "data.value", "chart default changed forced chart")
}

func TestRemovingADefault(t *testing.T) {
	h := harness.New(t)
	const limits = "resources: {limits: {cpu: 100m, memory: 1Gi}}"
	shown := func(name string) string {
		return harness.ConfigMap("{{ .Release.Name }}-"+name, "{{ range $key, $_ := .Values.resources.limits }}{{ $key }};{{ end }}")
	}
	h.Publish("shop", "1.0.0", harness.Values(limits), harness.Templates(shown("own")), harness.Files{
		"charts/store/Chart.yaml":         "{apiVersion: v2, name: store, version: 1.0.0}",
		"charts/store/values.yaml":        limits,
		"charts/store/templates/all.yaml": shown("store"),
	})
	a := serve(h, "Shop", "")
	want := func(name, keys string) {
		t.Helper()
		release := a.awaitInstance(name, "ReleaseReady").Status.ReleaseName
		h.AwaitField("ConfigMap", release+"-own", "data.value", keys)
		h.AwaitField("ConfigMap", release+"-store", "data.value", keys)
	}
	const nulls = "{resources: {limits: {cpu: null}}, store: {resources: {limits: {cpu: null}}}}"
	const unset = v1.AnnotationUnset + `: "resources.limits.cpu, store.resources.limits.cpu"`

	h.Create(h.Parse("---\n" + a.document("created", nulls))[0])
	want("created", "memory;")
	for _, name := range []string{"server-side", "client-side"} {
		h.Must(a.kubectl(name, "{}", "--server-side="+strconv.FormatBool(name == "server-side")))
		want(name, "cpu;memory;")
	}
	h.Must(a.kubectl("server-side", nulls, "--server-side"))
	want("server-side", "memory;")
	h.Kubectl("apply", "-f", h.Files(harness.Files{"a.yaml": "---\n" + a.document("client-side", "{}", unset)}))
	want("client-side", "memory;")

	a.annotate("client-side", v1.AnnotationUnset, `"resources..cpu"`)
	a.awaitInstance("client-side", "InvalidSpec", v1.AnnotationUnset, "a key is empty")
}

func TestNumbersAndRandomOutputAcrossARestart(t *testing.T) {
	h := harness.New(t, harness.Private())
	files := harness.Chart("shop", "1.0.0", harness.Values("{a: 1, b: 1, c: 1, d: 1}"), harness.Templates(
		harness.ConfigMap("numbers", "{{ range list .Values.a .Values.b .Values.c .Values.d }}{{ . }} {{ kindOf . }} {{ eq . (floor .) }};{{ end }}"),
		harness.ConfigMap("random", "{{ randAlphaNum 16 }} {{ now | unixEpoch }}")))
	h.Repo.Publish(files)
	const numbers = "{a: 1000000, b: 21600000, c: 9007199254740993, d: 0.5}"
	a := serve(h, "Shop", "outputs: {count: size(objects)}")
	a.put("main", numbers)
	name := a.awaitReady("main", "1.0.0", 1)
	random := h.Field("ConfigMap", "random", "data.value")

	for _, object := range h.Parse(h.Helm("template", h.Files(files), "-f", h.Files(harness.Files{"v.yaml": "---\n" + numbers})+"/v.yaml")) {
		if object.GetName() == "numbers" {
			h.WantField("ConfigMap", "numbers", "data.value", h.FieldOf(object, "data.value"))
		}
	}

	h.AwaitField("ChartAPI", a.name, "status.updated", "1")
	h.Operator.Stop()
	mark := h.Mark()
	h.Operator.Start()
	h.Delete("ConfigMap", "random")
	h.AwaitField("ConfigMap", "random", "data.value", random)
	polls := h.Repo.Requests("/index.yaml")
	h.Eventually("two polls", func() bool { return h.Repo.Requests("/index.yaml") >= polls+2 })
	if writes := h.In("").Writes(mark).Except("events"); len(writes) > 0 {
		t.Errorf("a restart wrote to the ChartAPI or to what it makes:\n%s", writes)
	}
	a.sync("main")
	if history := h.History(name).String(); history != "1 deployed" {
		t.Errorf("the history is %s", history)
	}
}

func TestValidations(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", settings, harness.Values("{colour: red, replicas: 1, pods: {min: 1, max: 3}, labels: {}}"))
	a := serve(h, "Shop", `
		values: {pods: {max: 4}}
		validations:
		  - {rule: "self.replicas <= 5", message: "at most 5, yourself"}
		  - {rule: "has(self.pods.max) && self.pods.min <= self.pods.max", message: "min must not exceed max"}
		  - {rule: "!('self.owner' in self.labels)"}`)
	for _, spec := range []string{"{}", "null", "{replicas: 5}", "{pods: {min: 4}}", "{pods: {min: 9, max: 9}}", "{labels: {team: a}}"} {
		h.Must(a.try(h.Client, a.document("main", spec)))
	}
	for document, want := range map[string]string{
		a.document("main", "{replicas: 6}"):                       "at most 5, yourself",
		a.document("main", "{pods: {min: 5}}"):                    "min must not exceed max",
		a.document("main", "{pods: {max: null}}"):                 "min must not exceed max",
		a.document("main", "{}", v1.AnnotationUnset+": pods.max"): "min must not exceed max",
		a.document("main", "{pods: null}"):                        "no such key: pods",
		a.document("main", "{labels: {self.owner: a}}"):           "the spec must satisfy !('self.owner' in self.labels)",
	} {
		refused(h, a.try(h.Client, document), want)
	}

	// An instance that a later rule would refuse is still looked after, and can be deleted.
	a.put("main", "{replicas: 5}")
	a.awaitReady("main", "1.0.0", 1)
	a.change(`{validations: [{rule: "self.replicas <= 2"}]}`)
	a.awaitReason("Served")
	refused(h, a.try(h.Client, a.document("main", "{replicas: 4}")), "self.replicas <= 2")
	a.sync("main")
	h.Delete("Shop", "main")
	h.AwaitGone("Shop", "main")
}
