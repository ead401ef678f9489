package e2e

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

func TestReadyNamesTheCauseBeforeTheTimeout(t *testing.T) {
	asKind := func(kind, deployment string) string {
		return strings.NewReplacer("kind: Deployment", "kind: "+kind, "  replicas: 1\n", "").Replace(deployment)
	}
	for name, c := range map[string]struct {
		before, template string
		want             []string
	}{
		"image":         {template: harness.Deployment("web", "sandbox/pull-error"), want: []string{"Deployment/web: pod web-", "container main: ImagePullBackOff"}},
		"memory":        {template: harness.Deployment("web", "sandbox/oom"), want: []string{"container main: CrashLoopBackOff: OOMKilled, exit code 137"}},
		"unschedulable": {template: harness.Deployment("web", "sandbox/unschedulable"), want: []string{"Deployment/web: pod web-", "Unschedulable"}},
		"stateful set":  {template: asKind("StatefulSet", harness.Deployment("db", "sandbox/crash")), want: []string{"StatefulSet/db: pod db-0, container main: CrashLoopBackOff"}},
		"daemon set":    {template: asKind("DaemonSet", harness.Deployment("agent", "sandbox/crash")), want: []string{"DaemonSet/agent: pod agent-", "CrashLoopBackOff"}},
		"job":           {template: harness.Job("once", "sandbox/exit-4"), want: []string{"Job/once: failed: pod once-", "exit code 4", "BackoffLimitExceeded"}},
		"quota": {
			before:   "apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: none}\nspec: {hard: {pods: '0'}}",
			template: harness.Deployment("web", "sandbox/ok"),
			want:     []string{"Deployment/web: ReplicaFailure", "quota: none"},
		},
		"claim": {
			template: `
				apiVersion: v1
				kind: PersistentVolumeClaim
				metadata: {name: data}
				spec: {storageClassName: absent, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`,
			want: []string{"PersistentVolumeClaim/data: Pending", `"absent" not found`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := harness.New(t)
			if c.before != "" {
				h.Apply(c.before)
				h.AwaitField("ResourceQuota", "none", "status.hard.pods", "0")
			}
			h.Publish("shop", "1.0.0", harness.Templates(c.template))
			r := h.Release("shop", "timeout: 1h")
			r.AwaitReason("Unhealthy", c.want...)
			r.AwaitEvent(v1.EventSyncFailed, c.want...)
		})
	}
}

func TestTerminalConditionFailsTheRevisionEarly(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", harness.Templates(
		strings.Replace(harness.Deployment("web", "sandbox/pull-error"), "spec:\n", "spec:\n  progressDeadlineSeconds: 1\n", 1)))
	r := h.Release("shop", "timeout: 1h")
	r.AwaitHistory("1 failed")
	r.AwaitReason("Unhealthy", "ImagePullBackOff", "ProgressDeadlineExceeded")
}

func TestHealthIsFollowedAfterTheRollout(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", shop()...)
	r := h.Release("shop", "")
	r.AwaitReady(1)
	h.Act("app=web", "oom")
	r.AwaitReason("Unhealthy", "Deployment/web", "OOMKilled")
	if n, _ := h.Operator.Metric("windvane_release_condition", `namespace="`+h.Namespace+`"`, `type="Ready"`, `status="False"`); n != 1 {
		t.Errorf("the metrics do not show the condition:\n%s", h.Operator.Metrics())
	}
	h.Contains(h.Operator.Metrics(), "windvane_releases{", "windvane_queue_length", `windvane_step_duration_seconds_count{step="apply"}`)
	h.Act("app=web", "ok")
	r.AwaitReady(1)
}

func TestBadChartChangesNothingAndRecovers(t *testing.T) {
	template := func(text string) func(*harness.H) {
		return func(h *harness.H) {
			h.Publish("shop", "2.0.0", append(shop(), harness.Files{"templates/bad.yaml": text})...)
		}
	}
	for name, c := range map[string]struct {
		publish func(*harness.H)
		reason  string
		want    []string
	}{
		"unknown version": {func(*harness.H) {}, "SourceFailed", []string{"2.0.0", "1.0.0"}},
		"broken archive":  {func(h *harness.H) { h.Repo.PublishRaw("shop", "2.0.0", []byte("no archive")) }, "SourceFailed", []string{"archive"}},
		"template error":  {template("a: 1\nb: {{ .Values.no.such }}\n"), "RenderFailed", []string{"templates/bad.yaml:2"}},
		"syntax error":    {template("a: 1\n\n{{ if }}\n"), "RenderFailed", []string{"templates/bad.yaml:3"}},
		"not YAML":        {template("a: b: c\n"), "RenderFailed", []string{"templates/bad.yaml"}},
		"not an object":   {template("a: b\n"), "RenderFailed", []string{"templates/bad.yaml", "apiVersion and kind"}},
		"rendered twice":  {template(harness.ConfigMap("settings", "x")), "RenderFailed", []string{"templates/bad.yaml", "templates/objects.yaml", "twice"}},
		"invalid object":  {template(harness.ConfigMap("Not_A_Name", "x")), "Refused", []string{"ConfigMap/Not_A_Name", "metadata.name"}},
		"wrong type":      {template("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {port: 8080}}"), "Refused", []string{"ConfigMap/a: data.port must be a string; quote it"}},
		"wrong case":      {template("{apiVersion: v1, kind: configmap, metadata: {name: a}}"), "Refused", []string{"write the kind as ConfigMap"}},
		"unknown kind":    {template("apiVersion: example.com/v1\nkind: Absent\nmetadata: {name: a}\n"), "Refused", []string{"Absent/a", "does not serve"}},
		"schema": {
			func(h *harness.H) {
				h.Publish("shop", "2.0.0", append(shop(), harness.Files{"values.schema.json": `{"properties": {"colour": {"enum": ["green"]}}}`})...)
			}, "RenderFailed", []string{"colour", "green"},
		},
		"kubeVersion": {
			func(h *harness.H) {
				h.Publish("shop", "2.0.0", append(shop(), harness.Files{"Chart.yaml": "apiVersion: v2\nname: shop\nversion: 2.0.0\nkubeVersion: <1.20\n"})...)
			}, "RenderFailed", []string{"kubeVersion", "<1.20"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := harness.New(t)
			h.Publish("shop", "1.0.0", shop()...)
			r := h.Release("shop", "source: {helm: {version: 1.0.0}}")
			r.AwaitReady(1)
			mark := h.Mark()
			c.publish(h)
			r.Patch("{source: {helm: {version: 2.0.0}}, values: {colour: red}}")
			r.AwaitReason(c.reason, c.want...)
			wantNoWrites(t, h.Writes(mark).Except("releases", "events"))

			h.Publish("shop", "2.0.0", shop()...)
			r.AwaitReady(2)
		})
	}
}

func TestUnreachableRepository(t *testing.T) {
	h := harness.New(t, harness.Private())
	h.Publish("other", "1.0.0", shop()...)
	h.Repo.Down()
	r := h.Release("shop", "")
	r.AwaitReason("SourceFailed", "503")
	if r.Get().Status.NextAttemptAt == nil {
		t.Error("status has no time for the next attempt")
	}
	h.Repo.Up()
	r.AwaitReason("SourceFailed", "shop", "other")
	h.Publish("shop", "1.0.0", shop()...)
	r.AwaitReady(1)

	// What runs stays Ready, through a restart too, and says what is wrong.
	h.Repo.Down()
	r.AwaitCondition(v1.ConditionSourceReady, metav1.ConditionFalse, "503")
	h.Operator.Stop()
	h.Operator.Start()
	r.Sync()
	r.AwaitReady(1)
	r.AwaitReason("ReleaseReady", "503")

	r.Patch("values: {colour: red}")
	r.AwaitReason("SourceFailed", "503")
	h.Repo.Up()
	r.AwaitReady(2)
}

func TestEndlessTemplateDelaysNobody(t *testing.T) {
	const endless = "{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}"
	chart := append(shop(), harness.Files{"templates/loop.yaml": "{{ if .Values.loop }}" + endless + "{{ end }}"})
	t.Run("it fails its own release", func(t *testing.T) {
		h := harness.New(t, harness.Private("--render-timeout", "3s"))
		h.Publish("shop", "1.0.0", chart...)
		r := h.Release("shop", "")
		r.AwaitReady(1)
		r.Patch("values: {loop: true}")
		r.AwaitReason("RenderFailed", "3s", "templates/loop.yaml")

		// A new API in the cluster is no reason to try again, nor to stop saying why.
		reasons := h.Track("Release.windvane.dev")
		h.Apply(h.CRD("Widget"))
		h.Publish("widget", "1.0.0", harness.Templates(h.Custom("Widget", "one", "{}")))
		h.Release("widget", "").AwaitReady(1)
		wantEqual(t, "reasons", reasons.Values("shop", "status.conditions[0].reason"), []string{"RenderFailed"})

		h.Publish("shop", "1.0.1", shop()...)
		r.AwaitReady(2)
	})
	t.Run("others and a fix go ahead while it runs", func(t *testing.T) {
		h := harness.New(t, harness.Private("--render-timeout", "1h", "--workers", "1"))
		h.Publish("shop", "1.0.0", chart...)
		h.Publish("plain", "1.0.0", harness.Templates(harness.ConfigMap("plain", "x")))
		r := h.Release("shop", "values: {loop: true}")
		r.AwaitReason("Progressing", "rendering")
		h.Release("plain", "").AwaitReady(1)
		r.Patch("values: {loop: false}")
		r.AwaitReady(1)
	})
}

func TestMistypedAccountIsNamed(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", shop()...)
	h.Release("shop", "serviceAccountName: deplyer").AwaitReason("Forbidden", "there is no service account deplyer")
}

func TestSyntaxErrorInAnIndexIsNamedByItsLine(t *testing.T) {
	h := harness.New(t)
	r := h.Release("shop", "")
	h.Repo.Put("/index.yaml", []byte("apiVersion: v1\nentries:\n  shop:\n  - name: shop\n\turls: [a.tgz]\n    version: 1.0.0\n"))
	r.AwaitReason("SourceFailed", "not valid YAML (line", "tab")
}

func TestManifestUnderAKeyThatWouldBeSkippedIsNamed(t *testing.T) {
	h := harness.New(t)
	h.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "bundle"}, Data: map[string]string{
		"a.yaml": harness.ConfigMap("a", "x"), "b": harness.ConfigMap("b", "y"),
	}})
	h.Release("shop", "source: {configMap: {name: bundle}}").AwaitReason("SourceFailed", "name it b.yaml")
}

func TestJoinedFilesKeepTheirByteOrderMarks(t *testing.T) {
	h := harness.New(t)
	h.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "bundle"}, Data: map[string]string{
		"all.yaml": harness.ConfigMap("a", "x") + "---\r\n\ufeff" + harness.ConfigMap("b", "y"),
	}})
	h.Release("shop", "source: {configMap: {name: bundle}}").AwaitReady(1)
	h.WantField("ConfigMap", "b", "data.value", "y")
}
