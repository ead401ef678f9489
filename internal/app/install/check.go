package install

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/app/kubeversion"
)

// IncompleteError says that a cluster answered, and lacks something that [CRDs] installs.
type IncompleteError struct {
	Namespace string
	Problems  []string
}

func (e *IncompleteError) Error() string {
	command := "windvane install --crds-only"
	if e.Namespace != v1.SystemNamespace {
		command += " --system-namespace " + e.Namespace
	}
	return fmt.Sprintf("the cluster is not set up for Windvane: %s; run `%s`", strings.Join(e.Problems, ", "), command)
}

// Check returns an [IncompleteError] unless all that [CRDs] installs is there,
// with the policy and its binding as this version writes them. It only reads.
func Check(ctx context.Context, cfg *rest.Config, namespace string) error {
	if err := kubeversion.Check(ctx, cfg); err != nil {
		return err
	}
	client, err := connect(cfg)
	if err != nil {
		return err
	}
	return check(ctx, client, namespace)
}

func check(ctx context.Context, client dynamic.Interface, namespace string, more ...object) error {
	var problems []string
	get := getter(ctx, client)
	for _, o := range append(objects(namespace), more...) {
		var problem string
		switch live, err := get(o); {
		case apierrors.IsNotFound(err):
			problem = "is missing"
		case err != nil:
			return fmt.Errorf("read %s: %w", o, err)
		case live.GetDeletionTimestamp() != nil:
			problem = "is being deleted"
		case o.problem != nil:
			problem = o.problem(o.Unstructured, live)
		}
		if problem != "" {
			problems = append(problems, o.String()+" "+problem)
		}
	}
	if len(problems) > 0 {
		return &IncompleteError{Namespace: namespace, Problems: problems}
	}
	return nil
}

// getter returns a function that reads an object. It lists the policies and the bindings once, where it may, because
// there are many of them. It never lists CRDs, which are large.
func getter(ctx context.Context, client dynamic.Interface) func(object) (*unstructured.Unstructured, error) {
	lists := map[string]*unstructured.UnstructuredList{}
	return func(o object) (*unstructured.Unstructured, error) {
		resource := client.Resource(o.resource)
		if _, tried := lists[o.GetKind()]; !tried && o.resource.Group == admissionv1.GroupName {
			lists[o.GetKind()], _ = resource.List(ctx, metav1.ListOptions{Limit: 50}) // a get reports what is wrong
		}
		if list := lists[o.GetKind()]; list != nil {
			for i := range list.Items {
				if list.Items[i].GetName() == o.GetName() {
					return &list.Items[i], nil
				}
			}
		}
		return resource.Get(ctx, o.GetName(), metav1.GetOptions{})
	}
}

// ownCRDProblem allows a later version's CRD, so that the operator can be rolled back.
func ownCRDProblem(want, live *unstructured.Unstructured) string {
	for _, version := range typed[apiextensionsv1.CustomResourceDefinition](want).Spec.Versions {
		served, _ := apihelpers.GetSchemaForVersion(new(typed[apiextensionsv1.CustomResourceDefinition](live)),
			version.Name)
		if served == nil || served.OpenAPIV3Schema == nil {
			return "lacks the version " + version.Name
		}
		if path := missingField(version.Schema.OpenAPIV3Schema, served.OpenAPIV3Schema); path != "" {
			return "is of an older version, which would drop " + path[1:]
		}
	}
	return crdProblem(want, live)
}

// missingField returns the path of the first field that only the wanted schema has, or "".
func missingField(want, have *apiextensionsv1.JSONSchemaProps) string {
	if want.Items != nil && have.Items != nil {
		return missingField(want.Items.Schema, have.Items.Schema)
	}
	for _, name := range slices.Sorted(maps.Keys(want.Properties)) {
		field, ok := have.Properties[name]
		if !ok {
			return "." + name
		} else if path := missingField(new(want.Properties[name]), &field); path != "" {
			return "." + name + path
		}
	}
	return ""
}

func crdProblem(_, live *unstructured.Unstructured) string {
	crd := typed[struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}](live)
	for _, c := range crd.Status.Conditions {
		if c.Type == "Established" && c.Status == metav1.ConditionTrue {
			return ""
		}
	}
	return "is not established"
}

func policyProblem(want, live *unstructured.Unstructured) string {
	type policy = admissionv1.ValidatingAdmissionPolicy
	if !equality.Semantic.DeepEqual(typed[policy](want).Spec, typed[policy](live).Spec) {
		return "was edited or is of another version"
	}
	return ""
}

func bindingProblem(want, live *unstructured.Unstructured) string {
	type binding = admissionv1.ValidatingAdmissionPolicyBinding
	switch spec := typed[binding](live).Spec; {
	case spec.PolicyName != typed[binding](want).Spec.PolicyName:
		return "binds another policy"
	case !slices.Contains(spec.ValidationActions, admissionv1.Deny):
		return "does not deny"
	case spec.MatchResources != nil:
		return "exempts some resources through spec.matchResources"
	}
	return ""
}

// typed converts an object to T. It returns the zero T if that fails, which every check reports as a problem.
func typed[T any](object *unstructured.Unstructured) T {
	var out, zero T
	if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &out) != nil {
		return zero
	}
	return out
}
