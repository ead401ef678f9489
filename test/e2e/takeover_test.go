package e2e

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

// takeoverRandomChart renders differently each time, or each second.
func takeoverRandomChart() harness.Files {
	return harness.Templates(`
		apiVersion: v1
		kind: Secret
		metadata: {name: password}
		stringData:
		  value: {{ randAlphaNum 16 | quote }}`, `
		apiVersion: v1
		kind: Secret
		metadata: {name: ca}
		data:
		  crt: {{ (genCA "shop" 1).Cert | b64enc }}`, `
		apiVersion: apps/v1
		kind: Deployment
		metadata: {name: web}
		spec:
		  selector: {matchLabels: {app: web}}
		  template:
		    metadata:
		      labels: {app: web}
		      annotations:
		        at: {{ now | quote }}
		        second: {{ now | unixEpoch | quote }}
		    spec:
		      containers:
		        - name: main
		          image: sandbox/ok
		          env:
		            - {name: KEPT, value: a}
		            {{- if not .Values.drop }}
		            - {name: DROPPED, value: b}
		            {{- end }}`,
		harness.Annotated(harness.ConfigMap("hook", "{{ randAlphaNum 8 }}"), "helm.sh/hook: pre-install,pre-upgrade"))
}

func TestTakeoverMakesNoRevisionAndRestartsNothing(t *testing.T) {
	withEachHelm(t, func(h *harness.H, helm func(...string) string) {
		h.Publish("shop", "1.0.0", takeoverRandomChart())
		helm("install", "shop", h.Files(harness.Chart("shop", "1.0.0", takeoverRandomChart())), "--set", "colour=red", "--wait")
		state := func() []string {
			return []string{h.Field("Deployment", "web", "spec"), h.Field("Secret", "password", "data"), h.Field("Secret", "ca", "data"), healUID(h, "ConfigMap", "hook")}
		}
		before, pods := state(), h.Track("Pod")
		r := h.Release("shop", "values: {colour: red}")
		r.AwaitEvent(v1.EventSynced, "took over revision 1")
		r.AwaitReady(1)
		healNoDrift(h, r)
		wantEqual(h.T, "the objects", state(), before)
		wantEqual(h.T, "pods", len(pods.Created()), 1)
		wantEqual(h.T, "history", r.History().String(), "1 deployed")

		h.Delete("Secret", "password")
		h.AwaitField("Secret", "password", "data", before[1])
		r.Patch("values: {drop: true}")
		r.AwaitReady(2)
		h.WantField("Deployment", "web", "spec.template.spec.containers[0].env[*].name", "KEPT")
	})
}

func TestTakeoverOfADifferentReleaseIsAnUpgrade(t *testing.T) {
	withEachHelm(t, func(h *harness.H, helm func(...string) string) {
		helm("install", "shop", h.Files(harness.Chart("shop", "1.0.0", harness.Templates(harness.ConfigMap("gone", "a"),
			"{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {a: one, b: two}}", harness.ConfigMap("settings", "a")+"  old: x\n"))))
		uid := healUID(h, "ConfigMap", "settings")
		h.Publish("shop", "2.0.0", harness.Templates(harness.ConfigMap("settings", "{{ .Release.IsUpgrade }}"),
			"{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {a: one}}"))
		h.Release("shop", "").AwaitReady(2)
		h.WantField("ConfigMap", "settings", "data", `{"value":"true"}`)
		h.WantField("ConfigMap", "settings", "metadata.uid", uid)
		h.WantField("Secret", "db", "data", `{"a":"b25l"}`)
		h.AwaitGone("ConfigMap", "gone")
	})
}

func TestLostLedgerMakesNoRevision(t *testing.T) {
	h := harness.New(t, harness.Private())
	h.Publish("shop", "1.0.0", takeoverRandomChart())
	r := h.Release("shop", "")
	r.AwaitReady(1)
	r.Patch("values: {drop: true}")
	r.AwaitReady(2)
	template, password := h.Field("Deployment", "web", "spec.template"), h.Field("Secret", "password", "data")

	h.Operator.Kill()
	h.In(h.Operator.SystemNamespace).Kubectl("delete", "secrets", "--selector", "windvane.dev/ledger")
	h.Operator.Start()
	r.AwaitEvent(v1.EventSynced, "took over revision 2")
	healNoDrift(h, r)
	h.Delete("Secret", "password")
	h.AwaitField("Secret", "password", "data", password)
	h.WantField("Deployment", "web", "spec.template", template)
	wantEqual(t, "history", r.History().String(), "1 superseded, 2 deployed")
}

func TestRollbackReachesTheRevisionThatHelmMade(t *testing.T) {
	h := harness.New(t)
	const claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: files}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	first := harness.Templates(claim, harness.Deployment("web", "sandbox/ok"), harness.Annotated(harness.ConfigMap("kept", "a"), "helm.sh/resource-policy: keep"))
	h.Helm("install", "shop", h.Files(harness.Chart("shop", "1.0.0", first)))
	h.Publish("shop", "1.0.0", first)
	r := h.Release("shop", "{maxHistory: 2}")
	r.AwaitReady(1)
	uids := func() string { return healUID(h, "PersistentVolumeClaim", "files") + healUID(h, "ConfigMap", "kept") }
	before := uids()

	r.Patch("timeout: 1s")
	for _, step := range [][3]string{{"2.0.0", "a", "2 failed"}, {"3.0.0", "b", "3 failed"}} {
		h.Publish("shop", step[0], harness.Templates(claim, harness.Deployment("web", "sandbox/crash"),
			"{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: "+step[1]+"}, spec: {podSelector: {}}}"))
		h.AwaitObject("NetworkPolicy", step[1])
		h.Eventually("the history to end in "+step[2], func() bool { return strings.HasSuffix(r.History().String(), step[2]) })
	}
	r.Sync()
	h.WantField("Deployment", "web", healImage, "sandbox/crash")

	r.Patch("timeout: 5m")
	r.Annotate(v1.AnnotationRollbackTo, "1")
	wantEqual(t, "chart", r.AwaitReady(4).Status.Chart.Version, "1.0.0")
	h.WantField("Deployment", "web", healImage, "sandbox/ok")
	wantEqual(t, "policies", len(h.List("NetworkPolicy", "")), 0)
	wantEqual(t, "UIDs", uids(), before)
}

func TestTakeoverTellsHandEditsFromWhatHelmLeft(t *testing.T) {
	h := harness.New(t)
	files := []harness.Files{harness.Templates(scalerOf("web"), harness.ConfigMap("settings", "a"), rivalService, harness.Job("once", "sandbox/ok"),
		harness.Deployment("web", "sandbox/ok")+"          env: [{name: A, value: old}, {name: A, value: new}]\n          fsGroup: 1\n")}
	h.Helm3("install", "shop", h.Files(harness.Chart("shop", "1.0.0", files...)))
	h.Publish("shop", "1.0.0", files...)
	h.AwaitField("Job", "once", "status.succeeded", "1")
	h.Delete("Job", "once")
	h.Patch("Deployment", "web/scale", "spec: {replicas: 2}", "kube-controller-manager")
	h.Kubectl("rollout", "restart", "deployment/web")
	h.Patch("ConfigMap", "settings", "data: {value: b}", "kubectl-edit")
	specs := func() string { return h.Field("Deployment", "web", "spec") + h.Field("Service", "web", "spec") }
	before := specs()

	r := h.Release("shop", "drift: {mode: Report}")
	r.AwaitReady(1)
	wantEqual(t, "drift", r.AwaitCondition(v1.ConditionDrifted, metav1.ConditionTrue), "ConfigMap/settings: /data/value changed by kubectl-edit")
	r.Patch("drift: {mode: Heal}")
	h.AwaitField("ConfigMap", "settings", "data.value", "a")
	healIdle(h, r)
	wantEqual(t, "specs", specs(), before)
	wantEqual(t, "Jobs", len(h.List("Job", "")), 0)

	h.Kubectl("set", "image", "deployment/web", "main=edited")
	h.AwaitField("Deployment", "web", healImage, "sandbox/ok")
	h.WantField("Deployment", "web", "spec.replicas", "2")
	h.WantField("Deployment", "web", "spec.template.spec.containers[0].env[-1:].value", "new")
}

// A rollback that fails leaves no record as deployed. An install over it would run the wrong hooks, and may be undone by uninstalling.
func TestAReleaseThatWasDeployedOnceIsUpgraded(t *testing.T) {
	h := harness.New(t)
	chart := harness.Templates(harness.ConfigMap("settings", "{{ .Release.IsUpgrade }}"))
	h.Publish("shop", "1.0.0", chart)
	folder := h.Files(harness.Chart("shop", "1.0.0", chart))
	h.Helm3("install", "shop", folder)
	h.Helm3("upgrade", "shop", folder)
	h.Kubectl("label", "secret", "sh.helm.release.v1.shop.v2", "status=failed", "--overwrite")
	h.Release("shop", "").AwaitReady(3)
	h.WantField("ConfigMap", "settings", "data.value", "true")
}

func TestASyncRunsAgainAJobThatHadFailedBeforeTheTakeover(t *testing.T) {
	h := harness.New(t)
	chart := harness.Templates(harness.Job("load", "sandbox/hang"))
	h.Publish("shop", "1.0.0", chart)
	h.Helm("install", "shop", h.Files(harness.Chart("shop", "1.0.0", chart)))
	h.Patch("Job", "load", "spec: {activeDeadlineSeconds: 1}", "timer")
	h.AwaitField("Job", "load", `status.conditions[?(@.type=="Failed")].status`, "True")
	failed := h.Field("Job", "load", "metadata.uid")
	r := h.Release("shop", "")
	r.AwaitReason("Unhealthy", "Job/load")
	r.Sync()
	h.Eventually("a new Job", func() bool { job := h.Get("Job", "load"); return job != nil && string(job.GetUID()) != failed })
	h.Act("controller-uid="+h.Field("Job", "load", "metadata.uid"), "ok")
	r.AwaitReady(1)
}
