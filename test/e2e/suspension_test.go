package e2e

import (
	"testing"
	"time"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

func TestAnExpiredSuspendUntilCancelsNoNewSuspension(t *testing.T) {
	const until = `metadata.annotations.windvane\.dev/suspend-until`
	h := harness.New(t)
	h.Publish("shop", "1.0.0", harness.Templates(harness.ConfigMap("settings", "red")))
	r := h.Release("shop", "")
	r.AwaitReady(1)
	hotfixStays := func() {
		t.Helper()
		h.Kubectl("annotate", "--overwrite", "release", "shop", v1.AnnotationSuspend+"=hotfix")
		r.AwaitCondition(v1.ConditionSuspended, "True", "hotfix")
		h.Patch("ConfigMap", "settings", "data: {value: fixed}", "kubectl-edit")
		r.Sync()
		h.WantField("ConfigMap", "settings", "data.value", "fixed")
		r.Unannotate(v1.AnnotationSuspend)
		h.AwaitField("ConfigMap", "settings", "data.value", "red")
	}

	// The same reason again would be no change at all, had the first suspension stayed.
	h.Windvane("suspend", "shop", "--reason", "hotfix", "--for", "2s")
	h.AwaitField("Release", "shop", until, "")
	hotfixStays()

	h.Kubectl("annotate", "release", "shop", v1.AnnotationSuspendUntil+"="+time.Now().Add(time.Second).Format(time.RFC3339))
	h.AwaitField("Release", "shop", until, "")
	hotfixStays()

	// One in a manifest stays, since it would come back.
	h.Apply("{apiVersion: windvane.dev/v1, kind: Release, metadata: {name: shop, annotations: {" +
		v1.AnnotationSuspend + ": freeze, " + v1.AnnotationSuspendUntil + ": '2020-01-01T00:00:00Z'}}}")
	r.Sync()
	r.AwaitCondition(v1.ConditionSuspended, "")
	hotfixStays()
	h.WantField("Release", "shop", until, "2020-01-01T00:00:00Z")
}
