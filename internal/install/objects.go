package install

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

var (
	//go:embed crds/windvane.dev_releases.yaml
	crdText string
	//go:embed policy.yaml
	policyText string
)

const bindingText = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: releases.windvane.dev
spec:
  policyName: releases.windvane.dev
  validationActions: [Deny]
`

// object is one of the cluster-scoped objects that Windvane needs.
type object struct {
	*unstructured.Unstructured
	resource schema.GroupVersionResource
	// flaw says what is wrong with the live object, as a predicate, or returns "". It may be nil.
	flaw func(want, live *unstructured.Unstructured) string
}

func (o object) String() string { return o.GetKind() + " " + o.GetName() }

// objects returns them in the order of installation. The policy precedes the
// CRD, so that an install that fails halfway never leaves the kind unguarded.
func objects(namespace string) []object {
	home := embedded("{apiVersion: v1, kind: Namespace}", "namespaces", nil)
	home.SetName(namespace)
	return []object{
		home,
		embedded(strings.ReplaceAll(policyText, "PROBE", probeName()), "validatingadmissionpolicies", policyFlaw),
		embedded(bindingText, "validatingadmissionpolicybindings", bindingFlaw),
		embedded(crdText, "customresourcedefinitions", crdFlaw),
	}
}

// probeName names the Release that the policy always refuses. It changes with
// the policy, so that an older one cannot answer for it.
func probeName() string {
	sum := sha256.Sum256([]byte(policyText))
	return fmt.Sprintf("windvane-probe-%x", sum[:6])
}

func embedded(text, resource string, flaw func(want, live *unstructured.Unstructured) string) object {
	content := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), content); err != nil {
		panic(fmt.Sprintf("the embedded manifest of %s: %v", resource, err))
	}
	return object{content, content.GroupVersionKind().GroupVersion().WithResource(resource), flaw}
}
