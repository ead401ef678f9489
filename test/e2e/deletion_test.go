package e2e

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

// deletionRelease installs, under an account, an operator with a resource that waits for it.
func deletionRelease(h *harness.H, spec string) *harness.Release {
	h.Apply(h.CRD("Widget"))
	h.ServiceAccount("deployer", harness.Rule("*", "*"))
	h.Publish("shop", "1.0.0", harness.Templates(harness.Deployment("operator", "sandbox/ok"),
		h.Custom("Widget", "w", "{}"), harness.HookJob("farewell", "pre-delete", "sandbox/ok")))
	r := h.Release("shop", "serviceAccountName: deployer\n"+spec)
	r.AwaitReady(1)
	h.Patch("Widget."+h.Group, "w", "metadata: {finalizers: [example.com/cleanup]}", "operator")
	return r
}

func TestCustomResourcesGoBeforeTheirOperator(t *testing.T) {
	h := harness.New(t)
	jobs := h.Track("Job")
	r := deletionRelease(h, "")
	r.Delete()
	r.AwaitReason("Uninstalling", "Widget/w", "finalizers")
	h.WantField("Deployment", "operator", "metadata.deletionTimestamp", "")
	h.Patch("Widget."+h.Group, "w", "metadata: {finalizers: null}", "operator")
	r.AwaitGone()
	h.AwaitGone("Deployment", "operator")
	wantEqual(t, "runs of the hook", len(jobs.UIDs("farewell")), 1)
	wantEqual(t, "history", r.History().String(), "")
}

func TestUninstallGivesUpAtItsDeadline(t *testing.T) {
	h := harness.New(t)
	r := deletionRelease(h, "")
	r.Delete()
	r.AwaitReason("Uninstalling", "Widget/w")
	r.Patch("deletionTimeout: 1s")
	r.AwaitGone()
	r.AwaitEvent(v1.EventUninstallAbandoned, "after 1s", "Widget/w", "Deployment/operator", "finalizers")
}

func TestUninstallWithoutItsAccount(t *testing.T) {
	h := harness.New(t)
	r := deletionRelease(h, "")
	h.Kubectl("delete", "serviceaccount,rolebinding", "--all")
	h.Eventually("the rights to be gone", func() bool {
		_, err := h.Try("kubectl", "auth", "can-i", "list", "secrets", "--as", "system:serviceaccount:"+h.Namespace+":deployer")
		return err != nil
	})
	r.Delete()
	r.AwaitCondition(v1.ConditionReady, metav1.ConditionFalse, "cannot uninstall", "15m", "deployer")
	h.AwaitObject("Deployment", "operator")
	r.Patch("deletionTimeout: 1s")
	r.AwaitGone()
	r.AwaitEvent(v1.EventUninstallAbandoned, "Deployment/operator", "Widget/w", "Helm's records")
}

// The operator is down while the namespace controller removes the account, its rights and the records.
func TestDeletedNamespaceIsNotHeldUp(t *testing.T) {
	h := harness.New(t, harness.Private())
	r := deletionRelease(h, "")
	h.Operator.Kill()
	h.Delete("Namespace", h.Namespace)
	h.Eventually("the namespace to be emptied", func() bool {
		return len(h.List("RoleBinding", ""))+len(h.List("Secret", ""))+len(h.List("ServiceAccount", "")) == 0
	})
	h.Operator.Start()
	r.AwaitGone()
	system := h.In(h.Operator.SystemNamespace)
	h.Eventually("an event about the namespace", func() bool {
		for _, event := range system.List("Event", "") {
			if h.FieldOf(&event, "reason") == v1.EventUninstallAbandoned && strings.Contains(h.FieldOf(&event, "message"), "Widget/w") {
				return true
			}
		}
		return false
	})
	wantEqual(t, "ledgers", len(system.List("Secret", "windvane.dev/ledger")), 0)
}

func TestUninstallFromAClusterThatIsGone(t *testing.T) {
	h := harness.New(t)
	remote := h.PrivateRemote()
	h.KubeConfigSecret("remote", remote)
	h.Publish("shop", "1.0.0", harness.Templates(harness.ConfigMap("settings", "a")))
	r := h.Release("shop", "{kubeConfig: {secretRef: {name: remote}}, deletionTimeout: 2s}")
	r.AwaitReady(1)
	h.Must(remote.Cluster.Stop())
	r.Delete()
	r.AwaitGone()
	r.AwaitEvent(v1.EventUninstallAbandoned, "after 2s", "ConfigMap/settings")
}
