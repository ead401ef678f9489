package e2e

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

const oversizeParts = "windvane.dev/record"

// oversizeText is text that does not compress.
func oversizeText(seed byte, size int) string {
	data := make([]byte, size*3/4)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // It never fails.
	return base64.StdEncoding.EncodeToString(data)
}

func oversizeChart(mark string) harness.Files {
	files := harness.Templates(harness.ConfigMap("small", mark))
	for i := range byte(6) {
		files[fmt.Sprintf("templates/big-%d.yaml", i)] = harness.ConfigMap(fmt.Sprint("big-", i), oversizeText(i, 400<<10))
	}
	return files
}

func TestOversizedRecordsAreSpilled(t *testing.T) {
	h := harness.New(t, harness.Private())
	h.Publish("shop", "1.0.0", oversizeChart("one"))
	r := h.Release("shop", "")
	r.AwaitReady(1)

	// A quota stops the write after its first part, and the operator is killed there.
	parts := len(h.List("Secret", oversizeParts))
	h.Kubectl("create", "quota", "secrets", fmt.Sprint("--hard=secrets=", parts+2))
	h.AwaitField("ResourceQuota", "secrets", "status.used.secrets", fmt.Sprint(parts+1))
	h.Publish("shop", "2.0.0", oversizeChart("two"))
	h.Eventually("a part of the next record", func() bool { return len(h.List("Secret", oversizeParts+",version=2")) > 0 })
	h.Operator.Kill()
	wantEqual(t, "history", r.History().String(), "1 deployed")
	h.WantField("ConfigMap", "small", "data.value", "one")
	h.Delete("ResourceQuota", "secrets")
	h.Operator.Start()
	r.AwaitReady(2)
	h.WantField("ConfigMap", "small", "data.value", "two")
	wantEqual(t, "parts of revision 2", len(h.List("Secret", oversizeParts+",version=2")), parts)

	r.Annotate(v1.AnnotationRollbackTo, "1")
	r.AwaitReady(3)
	h.WantField("ConfigMap", "small", "data.value", "one")
	h.Delete("ConfigMap", "big-5")
	h.AwaitObject("ConfigMap", "big-5")
	wantEqual(t, "the healed text is whole", h.Field("ConfigMap", "big-5", "data.value") == oversizeText(5, 400<<10), true)
	r.Delete()
	r.AwaitGone()
	wantEqual(t, "what is left", len(h.List("Secret", ""))+len(h.List("ConfigMap", v1.LabelRelease)), 0)
}

func TestGrowingReleaseDropsItsFilesBeforeItSpills(t *testing.T) {
	h := harness.New(t)
	small := []harness.Files{harness.Values("colour: red"), harness.Templates(harness.ConfigMap("small", "{{ .Chart.Version }}"))}
	h.Publish("shop", "1.0.0", small...)
	r := h.Release("shop", "")
	r.AwaitReady(1)
	h.Publish("shop", "2.0.0", append(small, harness.Files{"dashboard.txt": oversizeText(0, 1200<<10)})...)
	r.AwaitReady(2)
	wantEqual(t, "parts", len(h.List("Secret", oversizeParts)), 0)
	for command, want := range map[string]string{
		"list": "shop-2.0.0", "status shop": "deployed", "history shop": "superseded", "test shop": "deployed",
		"get manifest shop": "2.0.0", "get values shop -a": "colour: red",
	} {
		h.Contains(h.Helm(strings.Fields(command)...), want)
	}
	h.Helm("rollback", "shop", "2")
	r.AwaitReady(3)

	h.Publish("shop", "3.0.0", oversizeChart("three"))
	r.AwaitReady(4)
	h.WantField("ConfigMap", "small", "data.value", "three")
	wantEqual(t, "the record has parts", len(h.List("Secret", oversizeParts)) > 1, true)

	// The helm CLI can list such a revision, and fails where it would need the manifest.
	h.Contains(h.Helm("history", "shop"), "shop-3.0.0")
	r.Patch("suspend: true")
	r.AwaitCondition(v1.ConditionSuspended, metav1.ConditionTrue)
	for _, args := range [][]string{{"upgrade", "shop", h.Files(harness.Chart("shop", "4.0.0", small...))}, {"rollback", "shop", "4"}, {"uninstall", "shop"}} {
		if _, err := h.Try("helm", args...); err == nil {
			t.Errorf("helm %s takes the stub for a manifest", args[0])
		}
		wantEqual(t, "objects after helm "+args[0], len(h.List("ConfigMap", v1.LabelRelease)), 7)
	}
}
