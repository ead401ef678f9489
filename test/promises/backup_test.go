package promises

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

// backup is objects in an order in which they can be created.
type backup []unstructured.Unstructured

var resourceKinds = []string{"ChartAPI", instanceKind, "Release", "Pipeline"}

func (e estate) ledgers() backup { return e.In(e.Operator.SystemNamespace).List("Secret", "") }

// save leaves out what a backup tool does: all that only the API server can set, and the references by UID.
func (e estate) save(kinds ...string) (b backup) {
	for _, kind := range kinds {
		b = append(b, e.List(kind, "")...)
	}
	return b.portable()
}

func (e estate) saveAll() backup {
	crd := e.Get("CustomResourceDefinition", "shops.shops.example.com")
	return slices.Concat(append(e.ledgers(), *crd).portable(), e.save("Secret", "ConfigMap", "Deployment"), e.save(resourceKinds...))
}

func (b backup) portable() backup {
	return slices.DeleteFunc(b.without("metadata", "uid", "resourceVersion", "generation", "creationTimestamp", "ownerReferences"),
		func(o unstructured.Unstructured) bool { return o.GetName() == "kube-root-ca.crt" })
}

// without removes fields of a parent, or from the top.
func (b backup) without(parent string, fields ...string) backup {
	for _, o := range b {
		for _, field := range fields {
			unstructured.RemoveNestedField(o.Object, slices.DeleteFunc([]string{parent, field}, func(s string) bool { return s == "" })...)
		}
	}
	return b
}

// destroy removes objects as the loss of etcd would: no finalizer runs.
func (e estate) destroy(b backup) {
	for _, o := range slices.Backward(b) {
		view, kind := e.In(o.GetNamespace()), o.GroupVersionKind().GroupKind().String()
		if view.Get(kind, o.GetName()) != nil {
			view.Patch(kind, o.GetName(), "metadata: {finalizers: null}", harness.FieldManager)
			view.Delete(kind, o.GetName())
			view.AwaitGone(kind, o.GetName())
		}
	}
}

// restore returns the objects as the API server has taken them.
func (e estate) restore(b backup) (taken backup) {
	for _, o := range b {
		e.Resource(o.GroupVersionKind().GroupKind().String())
		object := o.DeepCopy()
		e.Must(e.Client.Create(e.T.Context(), object, client.FieldOwner("restorer"), client.FieldValidation("Strict")))
		if o.GetKind() == "CustomResourceDefinition" { // The harness may remember its kind from before.
			e.AwaitField(o.GetKind(), o.GetName(), `status.conditions[?(@.type=="Established")].status`, "True")
		}
		if status := o.Object["status"]; status != nil && o.GroupVersionKind().Group == v1.GroupVersion.Group {
			object.Object["status"] = status
			e.Must(e.Client.Status().Update(e.T.Context(), object, client.FieldOwner("windvane"), client.FieldValidation("Strict")))
		}
		taken = append(taken, *object)
	}
	return taken
}

// Each start of the operator is without any cache, since it keeps none on disk.
func TestLossesAndRestoresChangeNothing(t *testing.T) {
	e := newEstate(t)
	e.populate()
	e.unmoved("with every cache lost", func() {})
	e.unmoved("with the resources restored", func() {
		b := e.save(resourceKinds...).without("", "status")
		e.destroy(b)
		e.restore(b)
	})
	e.unmoved("with everything restored, and no field's manager known", func() {
		b := e.saveAll().without("", "status").without("metadata", "managedFields")
		e.destroy(b)
		e.restore(b)
	})
	e.amnesic = true
	e.unmoved("with every ledger lost", func() { e.destroy(e.ledgers()) })
}

func TestWhatWasRolledBackIsNotTriedAgainWithoutItsLedger(t *testing.T) {
	e := newEstate(t)
	r := e.Release("shop", "{source: {helm: {chart: shop, version: 1.0.0}}, onFailure: Rollback}")
	r.AwaitReady(1)
	r.Patch("{timeout: 3s, values: {image: sandbox/pull-error}}")
	r.AwaitReason("RolledBack", "rolled back to revision 1")
	before := r.Condition(v1.ConditionReady).Message

	e.Operator.Kill()
	e.destroy(e.ledgers())
	e.Operator.Start()
	e.Eventually("a new ledger that knows the inputs", func() bool {
		ledgers := e.ledgers()
		if len(ledgers) == 0 {
			return false
		}
		text, err := base64.StdEncoding.DecodeString(e.FieldOf(&ledgers[0], `data.ledger\.json`))
		return err == nil && strings.Contains(string(text), `"attempted"`)
	})
	r.AwaitHistory("1 superseded, 2 failed, 3 deployed")
	if after := r.Condition(v1.ConditionReady).Message; after != before {
		t.Errorf("the status said %q, and now says %q", before, after)
	}

	r.Patch("{timeout: 5m, values: {image: sandbox/ok, edition: 2}}")
	r.AwaitReady(4)
}
