package fluxsource

import (
	"cmp"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"windvane.dev/windvane/internal/release"
)

var serviceAccount = release.Typed[corev1.ServiceAccount, *corev1.ServiceAccount]{GVK: corev1.SchemeGroupVersion.WithKind("ServiceAccount")}

// OCIChart returns the source of a release whose chart is an OCIRepository's artifact. An error
// wraps a Problem: SourceNotReady if a resource is lacking, and InvalidSpec for what cannot be honoured.
func OCIChart(repo *sourcev1.OCIRepository, others release.Lookup) (release.Source, error) {
	s, err := oci(repo, others)
	s.Format, s.SkipDependencies = release.FormatHelm, true
	return s, within(sourcev1.OCIRepositoryKind, repo, err)
}

func oci(repo *sourcev1.OCIRepository, others release.Lookup) (s release.Source, err error) {
	spec := repo.Spec
	s = release.Source{
		OCI:       &release.OCISource{URL: spec.URL, Layer: cmp.Or(repo.GetLayerMediaType(), release.AnyLayer)},
		Namespace: repo.Namespace, Secret: name(spec.SecretRef), CertSecret: name(spec.CertSecretRef), ProxySecret: name(spec.ProxySecretRef),
		TLSOptional: spec.Insecure, Interval: spec.Interval.Duration, Timeout: timeout(spec.Timeout),
	}
	if repo.GetLayerOperation() == sourcev1.OCILayerExtract {
		s.Exclude = exclusions(spec.Ignore)
	}
	ref := ptr.Deref(spec.Reference, sourcev1.OCIRepositoryRef{})
	if spec.Suspend {
		revision, err := frozen(repo.Status.Artifact)
		if err != nil {
			return s, err
		}
		ref.Digest = revision[strings.LastIndex(revision, "@")+1:]
	}
	switch {
	case ref.Digest != "":
		s.Digest = ref.Digest
	case ref.SemVer != "":
		s.OCI.Version, s.OCI.TagFilter = ref.SemVer, ref.SemverFilter
	default:
		s.OCI.Tag = cmp.Or(ref.Tag, "latest")
	}
	if err := checkProvider(spec.Provider); err != nil {
		return s, err
	}
	if spec.ServiceAccountName != "" {
		account := serviceAccount.Find(others, repo.Namespace, spec.ServiceAccountName)
		if account == nil {
			return s, unavailable("spec.serviceAccountName: there is no ServiceAccount %s in the namespace %s; create it", spec.ServiceAccountName, repo.Namespace)
		}
		for _, secret := range account.ImagePullSecrets {
			s.PullSecrets = append(s.PullSecrets, secret.Name)
		}
	}
	if v := spec.Verify; v != nil {
		s.Verify, err = cosign(v.Provider, v.SecretRef)
	}
	return s, err
}

// cosign translates a verification. The fields for keyless signatures mean nothing beside keys.
func cosign(provider string, keys *meta.LocalObjectReference) (release.Verify, error) {
	switch {
	case provider != "" && provider != "cosign":
		return release.Verify{}, invalid(sourcev1.VerificationError, "spec.verify.provider: Windvane does not check %s signatures; sign with cosign and a key", provider)
	case keys == nil:
		return release.Verify{}, invalid(sourcev1.VerificationError, "spec.verify: Windvane does not check keyless signatures; sign with a key, and give its public half in spec.verify.secretRef")
	}
	return release.Verify{Method: release.VerifyCosign, Secret: keys.Name}, nil
}

// ociRevision spells what a repository resolved to: TAG@DIGEST, or the digest alone.
func ociRevision(a *release.Artifact) string {
	return strings.TrimPrefix(strings.ReplaceAll(a.Version, "+", "_")+"@"+a.Digest, "@")
}
