package core

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Owner is the resource that declares a release. It has no UID, so a resource
// that is restored from a backup still owns what it owned.
type Owner struct {
	Group     string `json:"group"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// GroupKind returns the owner's kind.
func (o Owner) GroupKind() schema.GroupKind { return schema.GroupKind{Group: o.Group, Kind: o.Kind} }

func (o Owner) String() string {
	if o.Namespace == "" {
		return o.Kind + " " + o.Name
	}
	return o.Kind + " " + o.Namespace + "/" + o.Name
}

// Identity names a Helm release within a cluster.
type Identity struct {
	Name             string `json:"name"`
	Namespace        string `json:"namespace"`
	StorageNamespace string `json:"storageNamespace"`
}

func (id Identity) String() string { return id.Namespace + "/" + id.Name }

// Spec is all that the engine knows of a resource, with its defaults filled in. The engine never changes it.
type Spec struct {
	Owner    Owner
	Metadata Metadata
	Release  Identity
	Access   Access

	Source    Source
	Selection Selection
	Values    Values
	Rendering Rendering

	DependsOn  []Dependency
	Monitoring Monitoring
	Marks      Marks
	Exceptions Exceptions
	Takeover   TakeoverRules
	Controls   Controls
	// Wording has the fixes that messages suggest, where the kind's differ from a Release's.
	Wording Wording

	// Policy applies to all actions, unless Actions has one each for Install, Upgrade, Rollback and Uninstall.
	Policy  Policy
	Actions map[Action]Policy
}

// Metadata describes the resource itself.
type Metadata struct {
	UID        types.UID
	Generation int64
	// Deleted is the resource's deletion timestamp, or zero.
	Deleted time.Time
	// Finalizer keeps the resource until its release is uninstalled.
	Finalizer string
	// OldFinalizers are those of the tool that served the kind before. They are never added, and are removed with ours.
	OldFinalizers []string
	// Ignored says that the resource belongs to another controller. Nothing is written to it.
	Ignored bool
	// Parent is the Helm release that has the resource among its objects, or zero.
	Parent Identity
	// Secrets are the texts of the resource into which its parent has put a secret. See [SecretsIn].
	Secrets []string
	// Member says that the resource is a member of a ReleaseSet.
	Member bool
}

// Selection is for kinds where something else than the source decides which of its artifacts is released.
type Selection struct {
	// Resolved, which may be nil, is the version range from which another controller has chosen the Source.
	Resolved *Resolution
	// Content, unless it is empty, is the only [Artifact.Content] from which a revision may be made.
	Content string
	// Edition names the inputs that are being rolled out in waves. Turn says whether this release may take them yet.
	// The engine settles an unknown Turn. A dialect finds both again in [Facts].
	Edition string
	Turn    Turn
	// Route names how the chart is fetched, for a kind that has several ways. A change to it alone makes no revision.
	Route string
	// Origin is the dialect's own name for the source, for its status. The engine only compares it.
	Origin string
	// BuiltFrom is the revision that the publisher of the Origin says it was built from. It too is for the status.
	BuiltFrom string
	// Feed names the resource that has chosen the Source's revision, for releases that each take a Folder of it.
	// Origin is then that revision, and one step of it may move an object between those releases.
	Feed, Folder string
	// Applied says that the resource's status has the Origin as the last one that was tried, and as applied.
	Applied bool
	// Ordered makes the release part of the [Fleet]. The dialect must then keep [Result.Order] in its status.
	Ordered bool
}

// Rendering changes what a render gives. A change to Build or TrimManifest alone makes no revision.
type Rendering struct {
	Patches []Patch
	// Variables is nil if nothing is to be filled in.
	Variables *Variables
	// Decryption, unless it is nil, names the Secret with the keys for encrypted files. See [Spec.DecryptWith].
	Decryption *SecretKey
	// Offline renders as `helm template` does: lookup finds nothing, and each revision is an install with the number 1.
	Offline bool
	// Annotations is nil for Helm's own.
	Annotations *AnnotationRules
	// Build replaces the build metadata of the chart's version.
	Build string
	// TrimManifest stores the manifest's text as Helm 3 would, for a tool that compares it.
	TrimManifest bool
	// NoHooks treats an object that has Helm's hook annotations as an ordinary one.
	NoHooks bool
}

// Monitoring says what is checked and read while a release runs.
type Monitoring struct {
	Health []HealthRule
	// Awaited, unless it is empty, lists the only objects whose health counts. One that is not the release's own is
	// checked until it has been healthy once in a revision.
	Awaited []Ref
	Drift   Drift
	// Outputs are CEL expressions over `objects`, the list of the release's live objects.
	Outputs map[string]string
	// Resync is how often the release is reconciled though nothing has happened. Zero means never.
	Resync time.Duration
}

// CanBeOwnerIn says whether an object in a namespace, or in none, can have the owner's reference.
func (s *Spec) CanBeOwnerIn(namespace string) bool {
	return s.Access.KubeConfig == nil && (s.Owner.Namespace == "" || s.Owner.Namespace == namespace)
}

// IsOwnFinalizer says whether a finalizer stands for the release.
func (s *Spec) IsOwnFinalizer(finalizer string) bool {
	return finalizer == s.Metadata.Finalizer || slices.Contains(s.Metadata.OldFinalizers, finalizer)
}

// PolicyFor returns the policy of an action. A takeover has that of an upgrade.
func (s *Spec) PolicyFor(action Action) Policy {
	if action == Takeover {
		action = Upgrade
	}
	if policy, ok := s.Actions[action]; ok {
		return policy
	}
	return s.Policy
}

// PolicyOf returns the policy of a rollout, or that of an install if there is none.
func (s *Spec) PolicyOf(rollout *Rollout) Policy {
	if rollout == nil {
		return s.PolicyFor(Install)
	}
	policy := s.PolicyFor(rollout.Action)
	if rollout.ResourceStays && rollout.Undoes != nil && s.Actions != nil {
		policy.Deletion = s.Actions[Install].Deletion
	}
	return policy
}

// Access says which cluster a release goes to, and as whom.
type Access struct {
	// ServiceAccount is in the owner's namespace. Empty means the operator's own rights.
	ServiceAccount string
	// KubeConfig selects a remote cluster. ServiceAccount then only reads the references, unless Trusted.
	KubeConfig *KubeConfig
	// InstallInNewCluster forgets the release's cluster when KubeConfig leads to another. Otherwise that is refused.
	InstallInNewCluster bool
	// Trusted reads references and dependencies with the operator's own rights,
	// and acts as ServiceAccount in a remote cluster too.
	Trusted bool
	// Confined keeps objects and lookups within the release's namespace.
	// ClusterObjects then still allows objects that are in no namespace.
	Confined, ClusterObjects bool
}

// KubeConfig leads to a remote cluster, in one of three ways.
type KubeConfig struct {
	// SecretKey holds a kubeconfig, or names an Argo CD cluster Secret.
	SecretKey
	// Provider and Cluster name a managed cluster.
	Provider Provider
	Cluster  string
	// ConfigMap describes a cluster by the keys provider, cluster, address, ca.crt, audiences and serviceAccountName.
	ConfigMap string
	// DefaultAccount, if set, logs in to a cloud in place of the account that reads the references.
	DefaultAccount string
}

// Reference returns the Secret or ConfigMap that must be read, by an owner in the given namespace, if there is one.
func (k KubeConfig) Reference(namespace string) (Key, bool) {
	if k.ConfigMap != "" {
		return Key{Kind: KindConfigMap.Kind, Namespace: namespace, Name: k.ConfigMap}, true
	}
	return k.In(namespace), k.Name != ""
}

// String names the cluster in messages.
func (k KubeConfig) String() string {
	switch {
	case k.Provider != "":
		return k.Cluster
	case k.ConfigMap != "":
		return "ConfigMap " + k.ConfigMap
	}
	return "Secret " + k.Name
}

// SecretKey is one key of a Secret in the owner's namespace.
type SecretKey struct {
	Name string
	// Key may be empty, for the usual keys.
	Key string
	// Namespace replaces the owner's. Only the operator's configuration may set it.
	Namespace string
}

// In names the Secret, for an owner in the given namespace.
func (k SecretKey) In(namespace string) Key {
	return Key{Kind: KindSecret.Kind, Namespace: cmp.Or(k.Namespace, namespace), Name: k.Name}
}

// Values are the user's values. They are merged over the source's values files
// in the order From, Inline, Unset.
type Values struct {
	From []ValuesRef
	// Inline is a JSON or YAML document.
	Inline []byte
	// Integers hands the whole numbers of Inline, which must be JSON, to the chart as
	// integers, as helm --set does. Otherwise all numbers are floats, as with helm -f.
	Integers bool
	// Unset lists paths, spelled as for helm --set, whose defaults are removed.
	Unset []string
	// Reuse merges all of these over the values of the deployed revision, and keeps its chart's defaults, as helm
	// --reuse-values does.
	Reuse bool
}

// ValuesRef takes values from one key of a Secret or ConfigMap, from an attachment, from an output of a Release, or
// from a file of another source. Its JSON form is part of [Ledger.Declared].
type ValuesRef struct {
	Kind string
	// Namespace is the owner's if it is empty.
	Namespace string `json:",omitempty"`
	Name      string
	Key       string
	// Path is where the value goes, spelled as for helm --set. Without it the
	// key holds a values document.
	Path string
	// AsYAML parses the value that goes to Path, and AsSet reads it as helm --set
	// does. Otherwise it is a verbatim string.
	AsYAML bool
	AsSet  bool `json:",omitempty"`
	// Last applies it over Inline.
	Last     bool `json:",omitempty"`
	Optional bool
	// Source is set for KindSource, by [ValuesRef.InSource].
	Source *Source `json:",omitempty"`
}

// In names the object, for an owner in the given namespace.
func (r ValuesRef) In(namespace string) Key {
	return Key{Kind: r.Kind, Namespace: cmp.Or(r.Namespace, namespace), Name: r.Name}
}

// Dependency is an object that must be ready before a new revision begins.
type Dependency struct {
	Owner
	Version string
	// Ready is a CEL expression over self and dep that replaces the usual test, or with Also is added to it.
	Ready string
	Also  bool
	// Optional says that nothing is waited for while the object does not exist.
	Optional bool
	// Lags, unless it is empty, is why the dialect does not count the object as ready, whatever its status says.
	Lags string
}
