package release

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Source says where a release's files come from. Exactly one of Helm, OCI,
// Git, HTTP and ConfigMap is set.
type Source struct {
	Helm      *HelmSource `json:"helm,omitempty"`
	OCI       *OCISource  `json:"oci,omitempty"`
	Git       *GitSource  `json:"git,omitempty"`
	HTTP      *HTTPSource `json:"http,omitempty"`
	ConfigMap string      `json:"configMap,omitempty"`

	// Digest pins the content of a Helm, OCI or HTTP source.
	Digest string `json:"digest,omitempty"`
	// Prerelease lets a version range match pre-releases of this kind, such as "dev".
	Prerelease string `json:"prerelease,omitempty"`
	Format     Format `json:"format,omitempty"`
	// ValuesFiles are paths in the source, relative to the chart's folder.
	ValuesFiles []string `json:"valuesFiles,omitempty"`
	// Attachments are fetched with the source, for a [ValuesRef] to name. They are no part of its content.
	Attachments []Attachment `json:"attachments,omitempty"`
	Verify      Verify       `json:"verify,omitzero"`

	// The rest says how to fetch, not what: it is no part of the source's identity.
	// The names are of Secrets in Namespace, which is the owner's if it is empty. The ConfigMap is there too.
	Namespace     string        `json:"-"`
	Secret        string        `json:"-"`
	CertSecret    string        `json:"-"`
	WebhookSecret string        `json:"-"`
	Interval      time.Duration `json:"-"`
}

// Attachment is a values document at a URL, or at a path from the chart's folder.
type Attachment struct {
	// Name is the URL or the path.
	Name string `json:"name"`
	URL  bool   `json:"url,omitempty"`
}

// Reference is a Secret or ConfigMap that a source needs.
type Reference struct {
	Key
	// Field is where the resource names it, and Reason goes with its absence.
	Field  string
	Reason Reason
}

// References lists what must be read for the source, by an owner in the given namespace.
func (s Source) References(namespace string) []Reference {
	var references []Reference
	add := func(field string, kind schema.GroupKind, name string, reason Reason) {
		if name != "" {
			references = append(references, Reference{Key{Kind: kind.Kind, Namespace: cmp.Or(s.Namespace, namespace), Name: name}, field, reason})
		}
	}
	add("source.secretRef", KindSecret, s.Secret, ReasonSourceFailed)
	add("source.certSecretRef", KindSecret, s.CertSecret, ReasonSourceFailed)
	add("source.webhookSecretRef", KindSecret, s.WebhookSecret, ReasonSourceFailed)
	add("source.verify", KindSecret, s.Verify.Secret, ReasonVerificationFailed)
	add("source.configMap", KindConfigMap, s.ConfigMap, ReasonSourceFailed)
	return references
}

// HelmSource is a chart in a Helm repository. An empty Version means the
// newest stable one.
type HelmSource struct {
	URL     string `json:"url"`
	Chart   string `json:"chart"`
	Version string `json:"version,omitempty"`
}

// OCISource is a chart, artifact or image in a registry, chosen by a version
// range, a tag or the source's digest.
type OCISource struct {
	URL       string `json:"url"`
	Version   string `json:"version,omitempty"`
	Tag       string `json:"tag,omitempty"`
	PlainHTTP bool   `json:"plainHTTP,omitempty"`
}

// GitSource is a folder in a repository, at a branch, tag or commit (Ref) or at
// the newest tag in a range (Version). With neither it follows the remote's HEAD.
type GitSource struct {
	URL     string `json:"url"`
	Ref     string `json:"ref,omitempty"`
	Version string `json:"version,omitempty"`
	Path    string `json:"path,omitempty"`
}

// HTTPSource is an archive at a URL.
type HTTPSource struct {
	URL string `json:"url"`
}

// Verify asks for a signature check. The zero value asks for none.
type Verify struct {
	Method VerifyMethod `json:"method,omitempty"`
	// Secret holds the trusted public keys.
	Secret string `json:"secret,omitempty"`
}

// VerifyMethod is a kind of signature.
type VerifyMethod string

// The kinds of signature.
const (
	VerifyProvenance VerifyMethod = "provenance"
	VerifyCosign     VerifyMethod = "cosign"
	VerifyGit        VerifyMethod = "git"
)

// Format says how a source's files become objects.
type Format string

// The formats. FormatAuto looks for Chart.yaml, then for a kustomization file.
const (
	FormatAuto      Format = ""
	FormatHelm      Format = "Helm"
	FormatKustomize Format = "Kustomize"
	FormatPlain     Format = "Plain"
)

// Artifact is what a source resolved to. It is immutable and shared between releases.
type Artifact struct {
	// Format is never FormatAuto.
	Format Format
	// Archive is a gzipped tar with everything under one top folder, as Helm
	// packages a chart. A chart's dependencies are in its charts folder.
	Archive []byte
	// Root is the folder to build, relative to the top folder. It is empty but
	// for a Kustomize source that reaches into folders beside its own.
	Root string
	// Values holds the source's ValuesFiles, in order.
	Values []File
	// Attached has the source's Attachments by name, but for those that do not exist.
	Attached map[string][]byte

	// Content is the digest of the names and bytes of the files in Archive, of
	// Root and of Values. It decides upgrades, so it is a stored format, and
	// neither repackaging nor an unrelated commit moves it.
	Content string
	// Digest is what users see and pin: the digest of the downloaded archive or
	// of the OCI manifest, and otherwise Content.
	Digest string
	// Version is the version or tag that was chosen, if there was a choice.
	Version string
	// Commit is set for a git source.
	Commit string
}

// File is a named piece of a source.
type File struct {
	Name string
	Data []byte
}
