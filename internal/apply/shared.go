package apply

import (
	"context"
	"iter"
	"reflect"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"windvane.dev/windvane/internal/fields"
	"windvane.dev/windvane/internal/manifest"
	"windvane.dev/windvane/internal/release"
)

// What is added to these kinds and fields grants rights or lets traffic in, so it is undone whoever added it.
var (
	guardedKinds = regexp.MustCompile(
		`(Role|RoleBinding|NetworkPolicy|AuthorizationPolicy|SecurityContextConstraints|AdmissionPolicy|AdmissionPolicyBinding)$`)
	guardedFields = regexp.MustCompile(
		`/(securityContext|serviceAccountName|serviceAccount|loadBalancerSourceRanges|externalIPs)(/|$)`)
)

// yieldToControllers keeps in the object what controllers have added to its values or filled in.
// It returns those controllers, each with the fields that we now share with it.
func (w *Writer) yieldToControllers(ctx context.Context, req Request, object, live *unstructured.Unstructured,
) ([]fields.Owner, error) {
	if guardedKinds.MatchString(object.GetKind()) {
		return nil, nil
	}
	var sharers []fields.Owner
	var applied *unstructured.Unstructured
	owners := fields.Owners(live)
	for _, owner := range owners.Owners {
		if owner.IsPerson() || owner.Subresource != "" || isEarlierManager(owner) {
			continue
		}
		shared := fieldpath.NewSet()
		for path := range owner.Fields.Leaves().All() {
			pointer, want, set := fields.Resolve(object.Object, path)
			_, got, there := fields.Resolve(live.Object, path)
			// A list's item, or a map that has no key of the owner's, is a leaf too. It is not the owner's as a whole.
			if !set || !there || guardedFields.MatchString(pointer) || owners.OwnedInParts(path) {
				continue
			}
			if !isInjected(object, pointer, got) {
				// Whoever made an object that we adopt has added nothing to the chart's values.
				if reflect.DeepEqual(want, got) || !w.Owns(live) {
					continue
				}
				if applied == nil {
					var err error
					if applied, err = w.lastApplied(ctx, req); err != nil {
						return nil, err
					}
				}
				_, base, _ := fields.Resolve(applied.Object, path)
				if !fields.Extends(base, got) {
					continue
				}
				got = fields.Rebase(base, got, want)
			}
			if !reflect.DeepEqual(want, got) {
				fields.Set(object.Object, pointer, runtime.DeepCopyJSONValue(got))
				shared.Insert(path)
			}
		}
		if owner.Fields = shared; !shared.Empty() {
			sharers = append(sharers, owner)
		}
	}
	return sharers, nil
}

// isInjected says whether a controller may replace the chart's value: a placeholder for a CA, or the
// failurePolicy of a webhook that is ignored only until its server is up, as Istio's is.
func isInjected(object *unstructured.Unstructured, pointer string, value any) bool {
	switch object.GroupVersionKind().Group {
	case "admissionregistration.k8s.io", "apiregistration.k8s.io", release.KindCRD.Group:
		return strings.HasSuffix(pointer, "/caBundle") || (strings.HasSuffix(pointer, "/failurePolicy") && value == "Fail")
	}
	return false
}

// lastApplied returns the manifest's object that the live one came from. Only that tells what a controller
// has added from what the chart has dropped. Without a record of it, the request's own stands in.
func (w *Writer) lastApplied(ctx context.Context, req Request) (*unstructured.Unstructured, error) {
	digest := req.Object.Digest()
	if req.Healing || req.applied == digest || w.Recorded == nil {
		return req.Object.Unstructured, nil
	}
	found := req.Object
	for object, err := range w.Recorded(ctx, req.Item.Key) {
		if err != nil {
			return nil, err
		}
		if object.Digest() == req.applied {
			return object.Unstructured, nil
		}
		// A write that failed leaves no digest. The newest other version is then the best guess.
		if found == req.Object && object.Digest() != digest {
			found = object
		}
		if found != req.Object && req.applied == "" {
			break
		}
	}
	return found.Unstructured, nil
}

// handBack makes the controllers owners again of the shared fields that an apply changed, and so took from them.
func (w *Writer) handBack(ctx context.Context, live *unstructured.Unstructured, sharers []fields.Owner,
) (*unstructured.Unstructured, error) {
	if len(sharers) == 0 {
		return live, nil
	}
	owners := fields.Owners(live)
	for _, sharer := range sharers {
		owners.Give(sharer)
	}
	return w.Reassign(ctx, live, owners)
}

// Recorded yields an object as each of the release's revisions has it, newest first.
type Recorded func(context.Context, release.Key) iter.Seq2[manifest.Object, error]
