package e2e

import (
	"strings"
	"testing"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

func scalerOf(name string) string {
	return "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: " + name + "}, " +
		"spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: " + name + "}}}"
}

// scalerChart has a Deployment under the chart's autoscaler, and three more. Replicas may be empty.
func scalerChart(image, replicas string) harness.Files {
	documents := []string{scalerOf("own"), harness.Deployment("control", image)}
	for _, name := range []string{"own", "outside", "resting"} {
		documents = append(documents, strings.Replace(harness.ScaledDeployment(name, image, replicas), "  replicas: \n", "", 1))
	}
	return harness.Templates(documents...)
}

func TestAutoscalerKeepsItsReplicas(t *testing.T) {
	h := harness.New(t)
	h.Apply(scalerOf("outside"))
	h.Apply(scalerOf("resting"))
	h.Publish("shop", "1.0.0", scalerChart("one", "2"))
	r := h.Release("shop", "wait: false")
	r.AwaitReady(1)
	h.WantField("Deployment", "own", "spec.replicas", "2")
	// As KEDA copies the marks of a chart's ScaledObject.
	h.Patch("HorizontalPodAutoscaler", "outside", "metadata: {labels: {windvane.dev/release: shop}, "+
		"annotations: {meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: "+h.Namespace+"}}", "keda")

	// Scaling to zero records no manager, and "resting" is never scaled, so we stay the sole owner of its replicas.
	want := map[string]string{"own": "7", "outside": "0", "resting": "2"}
	for name, replicas := range want {
		h.Patch("Deployment", name+"/scale", "spec: {replicas: "+replicas+"}", "kube-controller-manager")
	}
	deployments := h.Track("Deployment")
	healNoDrift(h, r)
	h.Kubectl("scale", "deployment/control", "--replicas=3")
	h.AwaitField("Deployment", "control", "spec.replicas", "1")
	h.Kubectl("set", "image", "deployment/own", "main=edited")
	h.AwaitField("Deployment", "own", healImage, "one")

	for i, chart := range [][3]string{{"2.0.0", "two", "2"}, {"3.0.0", "two", ""}, {"4.0.0", "three", ""}} {
		h.Publish("shop", chart[0], scalerChart(chart[1], chart[2]))
		r.AwaitReady(2 + i)
		h.WantField("Deployment", "own", healImage, chart[1])
	}
	for name, replicas := range want {
		wantEqual(t, "replicas of "+name, deployments.Values(name, "spec.replicas"), []string{replicas})
	}
}

func TestReplicasReturnToTheChartWithoutTheAutoscaler(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", harness.Templates(harness.Deployment("web", "sandbox/ok"), "{{ if .Values.scaled }}\n"+scalerOf("web")+"\n{{ end }}",
		strings.Replace(harness.Deployment("free", "sandbox/ok"), "  replicas: 1\n", "", 1)))
	r := h.Release("shop", "{wait: false, values: {scaled: true}}")
	r.AwaitReady(1)
	h.Patch("Deployment", "web/scale", "spec: {replicas: 3}", "kube-controller-manager")
	h.Kubectl("scale", "deployment/free", "--replicas=2")
	healNoDrift(h, r)

	r.Patch("values: {scaled: false}")
	r.AwaitReady(2)
	h.WantField("Deployment", "web", "spec.replicas", "1")
	h.WantField("Deployment", "free", "spec.replicas", "2")
	wantEqual(t, "drift events", len(r.Events().With(v1.EventDriftDetected)), 0)
}
