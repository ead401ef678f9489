package install

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

// files has Windvane's own CRDs in crds, and those of each tool that it replaces in a folder below.
//
//go:embed crds policies all:chart
var files embed.FS

// guard is an admission policy for one of Windvane's kinds. KIND and PLURAL in its file stand for the kind's names.
type guard struct{ file, kind, plural string }

// guards ends with Release's, which answers the probe: once that is in force, so are those before it.
var guards = []guard{
	{"approval.yaml", "Approval", "approvals"},
	{"author.yaml", "Pipeline", "pipelines"},
	{"notifier.yaml", "Notifier", "notifiers"},
	{"chartapi.yaml", "ChartAPI", "chartapis"},
	{"author.yaml", "Release", "releases"},
}

const bindingText = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: PLURAL.windvane.dev
spec:
  policyName: PLURAL.windvane.dev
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

// objects returns them in the order of installation.
func objects(namespace string) []object {
	home := embedded("{apiVersion: v1, kind: Namespace}", "namespaces", nil)
	home.SetName(namespace)
	return append([]object{home}, guarded()...)
}

// guarded returns Windvane's CRDs after their policies, so that an install that fails halfway never leaves a kind unguarded.
func guarded() []object {
	var all []object
	for _, g := range guards {
		names := strings.NewReplacer("KIND", g.kind, "PLURAL", g.plural, "PROBE", probeName())
		all = append(all,
			embedded(names.Replace(read("policies/"+g.file)), "validatingadmissionpolicies", policyFlaw),
			embedded(names.Replace(bindingText), "validatingadmissionpolicybindings", bindingFlaw))
	}
	return append(all, crds("crds", ownCRDFlaw)...)
}

func crds(folder string, flaw func(want, live *unstructured.Unstructured) string) []object {
	names, _ := fs.Glob(files, folder+"/*.yaml") // the pattern is well-formed
	all := make([]object, len(names))
	for i, name := range names {
		all[i] = embedded(read(name), "customresourcedefinitions", flaw)
	}
	return all
}

// borrowed returns the CRDs of other tools.
func borrowed(tools []string) []object {
	var all []object
	for _, tool := range tools {
		all = slices.Concat(all, crds("crds/"+tool, crdFlaw))
	}
	return all
}

// probeName names the Release that the policy always refuses. It changes with
// the policies, so that older ones cannot answer for them.
func probeName() string {
	hash := sha256.New()
	for _, g := range guards {
		fmt.Fprint(hash, g, read("policies/"+g.file))
	}
	return fmt.Sprintf("windvane-probe-%x", hash.Sum(nil)[:6])
}

func read(name string) string {
	text, err := files.ReadFile(name)
	if err != nil {
		panic(err) // it is embedded
	}
	return string(text)
}

func embedded(text, resource string, flaw func(want, live *unstructured.Unstructured) string) object {
	content := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), content); err != nil {
		panic(fmt.Sprintf("the embedded manifest of %s: %v", resource, err))
	}
	return object{content, content.GroupVersionKind().GroupVersion().WithResource(resource), flaw}
}
