package preview

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/redact"
	"windvane.dev/windvane/internal/execute/plan"
	"windvane.dev/windvane/internal/inputs/secrecy"
	"windvane.dev/windvane/internal/kube/manifest"
)

// place is an object in a cluster. The cluster is that of a [core.Claim], and is empty for the operator's own.
type place struct {
	cluster string
	core.Key
}

// write is an object that a change creates, changes or removes.
type write struct {
	// object is nil if the object is removed, and digest is then the verb.
	object *unstructured.Unstructured
	digest string
	verb   plan.Verb
	// by is the release or the set that does it. It is zero for an object of the user's files.
	by      core.Owner
	secrets *secrecy.Revision
	// member is nil unless a set does it.
	member *membership
}

// world is the clusters as a change leaves them, as far as that is known from the previews so far.
type world struct {
	// writes are the objects that are created or changed, and removals those that leave their release.
	writes, removals map[place]write
	// declared has the releases that have each object after the change. It covers only releases that change.
	declared map[place][]core.Owner
	// defined has the kinds whose CRDs are declared. Its keys have no namespace and no name.
	defined map[place]bool
	claims  map[core.Claim][]*core.Spec
	// outputs has those of the releases whose outputs change.
	outputs map[core.Key]map[string][]byte
	// secrets has those of each Helm release in the operator's own cluster.
	secrets map[types.NamespacedName]*secrecy.Revision
	// longSecrets are the secrets of all releases that can be recognised anywhere.
	longSecrets []string
}

func nameOf(release core.Identity) types.NamespacedName {
	return types.NamespacedName{Namespace: release.Namespace, Name: release.Name}
}

// newWorld combines the outcomes of releases with the user's files, which take precedence. For rendering, the
// files may give outputs in a status.
func newWorld(outcomes []*outcome, files []*unstructured.Unstructured, rendering bool) *world {
	w := &world{
		writes: map[place]write{}, removals: map[place]write{}, declared: map[place][]core.Owner{},
		defined: map[place]bool{}, claims: map[core.Claim][]*core.Spec{}, outputs: map[core.Key]map[string][]byte{},
		secrets: map[types.NamespacedName]*secrecy.Revision{},
	}
	for _, o := range outcomes {
		w.add(o)
	}
	w.longSecrets = slices.Compact(slices.Sorted(slices.Values(w.longSecrets)))
	for _, object := range files {
		w.declare("", core.Owner{}, object)
		w.writes[place{Key: keyOf(object)}] = write{object: object, digest: core.Digest(object)}
		if outputs := outputsOf(object); outputs != nil && rendering {
			w.outputs[keyOf(object)] = outputs
		}
	}
	return w
}

func (w *world) add(o *outcome) {
	if o.set != nil {
		w.addMembers(o)
	}
	if o.spec == nil {
		return
	}
	claim := o.spec.Claim()
	if !o.deleted {
		w.claims[claim.IgnoringKubeconfig()] = append(w.claims[claim.IgnoringKubeconfig()], o.spec)
	}
	if o.AllSecrets != nil && claim.Cluster == "" {
		w.secrets[nameOf(o.spec.Release)] = o.AllSecrets
	}
	if o.AllSecrets != nil {
		w.longSecrets = append(w.longSecrets, o.AllSecrets.LongTexts()...)
	}
	if o.held {
		return
	}
	if o.Outputs != nil {
		w.outputs[core.Key(o.owner)] = o.Outputs
	}
	verbs := map[core.Key]plan.Verb{}
	if o.Changes != nil {
		for _, change := range o.Changes.Objects {
			key := change.Unmasked
			verbs[key] = change.Verb
			if change.Verb.Removes() {
				w.removals[place{claim.Cluster, key}] = write{
					digest: string(change.Verb), verb: change.Verb, by: o.owner,
				}
			}
		}
	}
	if o.Revision == nil {
		return
	}
	for _, object := range slices.Concat(o.Revision.CRDs, o.Revision.Objects) {
		key := keyOf(object.Unstructured)
		w.declare(claim.Cluster, o.owner, object.Unstructured)
		if verb, changed := verbs[key]; changed || o.Changes == nil {
			w.writes[place{claim.Cluster, key}] = write{
				object: object.WithSecretFields(), digest: object.Digest(), verb: verb, by: o.owner,
				secrets: o.Secrets[key],
			}
		}
	}
}

func (w *world) declare(cluster string, by core.Owner, object *unstructured.Unstructured) {
	at := place{cluster, keyOf(object)}
	w.declared[at] = append(w.declared[at], by)
	if at.GroupKind() == core.KindCRD {
		kind, _ := manifest.DefinitionOf(object)
		w.defined[place{cluster, core.Key{Group: kind.Group, Kind: kind.Kind}}] = true
	}
}

// keyOf is right for a Namespace even where no cluster has said which kinds have a namespace.
func keyOf(object *unstructured.Unstructured) core.Key {
	key := manifest.RefOf(object).Key
	if key.GroupKind() == core.KindNamespace {
		key.Namespace = ""
	}
	return key
}

// fate returns what the change does to an object of the operator's own cluster. It is zero if it does nothing.
func (w *world) fate(key core.Key) write {
	at := place{Key: key}
	if removal := w.removals[at]; removal.verb == plan.Delete && len(w.declared[at]) == 0 {
		return removal
	}
	return w.writes[at]
}

// successor returns the resource that would take over the release of a deleted one, or the zero Owner.
func (w *world) successor(deleted *core.Spec) core.Owner {
	chart := ""
	if source := deleted.Source.Helm; source != nil {
		chart = source.Chart
	}
	for _, other := range w.claims[deleted.Claim().IgnoringKubeconfig()] {
		claimant := core.Claimant{Spec: other, OtherKubeconfig: other.Claim() != deleted.Claim()}
		if other.Owner != deleted.Owner && claimant.WouldTakeOver(deleted.Owner, chart) {
			return other.Owner
		}
	}
	return core.Owner{}
}

// lens is one release's view of the world. It notes each answer that it gives, so that the release is previewed again
// only if one of them changes. It implements [driver.Others].
type lens struct {
	world   *world
	owner   core.Owner
	cluster string
	checks  []func(*world) bool
	secrets []*secrecy.Revision
	// asking guards checks, since a release's dry runs are made in parallel.
	asking sync.Mutex
}

func ask[T comparable](l *lens, question func(*world) T) T {
	answer := question(l.world)
	l.asking.Lock()
	defer l.asking.Unlock()
	l.checks = append(l.checks, func(w *world) bool { return question(w) == answer })
	return answer
}

// holdsIn says whether another world gives the same answers.
func (l *lens) holdsIn(w *world) bool {
	return !slices.ContainsFunc(l.checks, func(holds func(*world) bool) bool { return !holds(w) })
}

func (l *lens) fate(key core.Key) write {
	ask(l, func(w *world) string { return w.fate(key).digest })
	fate := l.world.fate(key)
	all := []*secrecy.Revision{fate.secrets}
	if fate.member != nil {
		all = fate.member.secrets
	}
	for _, secrets := range all {
		if secrets != nil && !slices.Contains(l.secrets, secrets) {
			l.secrets = append(l.secrets, secrets)
		}
	}
	return fate
}

// changed returns, by name, the objects of a kind that the change writes in a namespace. A deleted one is nil.
func (l *lens) changed(kind schema.GroupKind, namespace string) map[string]*unstructured.Unstructured {
	find := func(w *world) map[string]*unstructured.Unstructured {
		found := map[string]*unstructured.Unstructured{}
		for _, writes := range []map[place]write{w.writes, w.removals} {
			for at := range writes {
				if at.cluster != "" || at.GroupKind() != kind || at.Namespace != namespace {
					continue
				} else if fate := w.fate(at.Key); fate.digest != "" {
					found[at.Name] = fate.object
				}
			}
		}
		return found
	}
	ask(l, func(w *world) string { return core.Digest(find(w)) })
	return find(l.world)
}

// inherit adds the secrets of a Helm release, which may have put them into the resource in an earlier revision.
func (l *lens) inherit(parent core.Identity) {
	if secrets := ask(l, func(w *world) *secrecy.Revision { return w.secrets[nameOf(parent)] }); secrets != nil {
		l.secrets = append(l.secrets, secrets)
	}
}

func (l *lens) Data(key core.Key) (map[string][]byte, bool) {
	if key.GroupKind() == releaseKind {
		ask(l, func(w *world) string { return core.Digest(w.outputs[key]) })
		outputs, changed := l.world.outputs[key]
		return outputs, changed || l.Deletes(core.Owner(key))
	}
	fate := l.fate(key)
	if fate.object == nil {
		return nil, fate.verb == plan.Delete
	}
	data, err := manifest.Data(fate.object)
	return data, err == nil // The API server refuses the invalid object, so the cluster keeps its own.
}

func (l *lens) SecretsIn(key core.Key, data map[string][]byte) (secrets []string) {
	if key.GroupKind() != core.KindConfigMap {
		return nil
	}
	if object := l.fate(key).object; object != nil {
		secrets = core.SecretsIn(object)
	}
	var texts []string
	for _, value := range data {
		texts = append(texts, string(value))
	}
	return append(secrets, l.spelling(texts)...)
}

// spelling returns the texts that have the secret of some release in them. That finds the secrets in an object which
// lacks the annotation that lists them, since another tool or an earlier Windvane has applied it.
func (l *lens) spelling(texts []string) []string {
	find := func(w *world) []string {
		return slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return redact.Shown(w.longSecrets, text) == nil })
	}
	ask(l, func(w *world) string { return core.Digest(find(w)) })
	return find(l.world)
}

func (l *lens) Declares(key core.Key) bool {
	return ask(l, func(w *world) bool {
		return slices.ContainsFunc(w.declared[place{l.cluster, key}], func(by core.Owner) bool {
			// The user's files take no object from a release, but they may make a namespace for it.
			return by != l.owner && (by != core.Owner{} || key.GroupKind() == core.KindNamespace)
		})
	})
}

func (l *lens) Drops(key core.Key) bool {
	return ask(l, func(w *world) bool { return w.removals[place{l.cluster, key}].verb != "" })
}

func (l *lens) Defines(kind schema.GroupKind) bool {
	at := place{l.cluster, core.Key{Group: kind.Group, Kind: kind.Kind}}
	return ask(l, func(w *world) bool { return w.defined[at] })
}

func (l *lens) Deletes(owner core.Owner) bool {
	return ask(l, func(w *world) bool { return w.fate(core.Key(owner)).verb == plan.Delete })
}

func (l *lens) HasSuccessor(deleted *core.Spec) bool { return l.successor(deleted) != core.Owner{} }

func (l *lens) successor(deleted *core.Spec) core.Owner {
	return ask(l, func(w *world) core.Owner { return w.successor(deleted) })
}

func (l *lens) Secrets() []*secrecy.Revision { return l.secrets }
