package fluxsource

import (
	"cmp"
	"strconv"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"windvane.dev/windvane/internal/release"
)

// Chart returns the source of a release whose chart is a HelmChart's. An error wraps a
// Problem: SourceNotReady if a resource is lacking, and InvalidSpec for what cannot be honoured.
func Chart(chart *sourcev1.HelmChart, others release.Lookup) (s release.Source, err error) {
	switch ref := chart.Spec.SourceRef; ref.Kind {
	case sourcev1.HelmRepositoryKind:
		s, err = publishedChart(chart, others)
	case sourcev1.GitRepositoryKind:
		s, err = gitChart(chart, others)
	default:
		err = invalid("UnsupportedSourceKind", "sourceRef.kind: Windvane does not fetch from a %s; use a GitRepository or a HelmRepository, or keep source-controller", ref.Kind)
	}
	s.Format, s.Defaults, s.OptionalDefaults = release.FormatHelm, chart.Spec.ValuesFiles, chart.Spec.IgnoreMissingValuesFiles
	return s, err
}

func publishedChart(chart *sourcev1.HelmChart, others release.Lookup) (release.Source, error) {
	spec := chart.Spec
	repo := HelmRepository.Find(others, chart.Namespace, spec.SourceRef.Name)
	if repo == nil {
		return release.Source{}, missing(sourcev1.HelmRepositoryKind, chart.Namespace, spec.SourceRef.Name)
	}
	s, err := helm(repo)
	if err != nil {
		return s, within(sourcev1.HelmRepositoryKind, repo, err)
	}
	s.Helm.Chart, s.Helm.Version = spec.Chart, cmp.Or(spec.Version, "*")
	if isStatic(repo) {
		s.Interval = spec.Interval.Duration
	}
	if v := spec.Verify; v != nil {
		if s.Verify, err = cosign(v.Provider, v.SecretRef); err != nil {
			return s, err
		}
	}
	// No index is kept, so a suspended repository holds a chart only at the version that its present spec has had.
	stored := apimeta.FindStatusCondition(chart.Status.Conditions, sourcev1.ArtifactInStorageCondition)
	if spec.Suspend || repo.Spec.Suspend && !isStatic(repo) && stored != nil && stored.ObservedGeneration == chart.Generation {
		if s.Helm.Version, err = frozen(chart.Status.Artifact); len(spec.ValuesFiles) > 0 {
			s.Helm.Version, _, _ = strings.Cut(s.Helm.Version, "+")
		}
	}
	return s, within(sourcev1.HelmChartKind, chart, err)
}

func gitChart(chart *sourcev1.HelmChart, others release.Lookup) (release.Source, error) {
	spec := chart.Spec
	repo := GitRepository.Find(others, chart.Namespace, spec.SourceRef.Name)
	if repo == nil {
		return release.Source{}, missing(sourcev1.GitRepositoryKind, chart.Namespace, spec.SourceRef.Name)
	}
	s, err := git(repo, others)
	if s.Git.Path = spec.Chart; err != nil {
		return s, within(sourcev1.GitRepositoryKind, repo, err)
	}
	if spec.Verify != nil {
		return s, invalid(sourcev1.VerificationError, "verify: only a chart in a registry has a signature of its own; verify the GitRepository instead")
	}
	if spec.Suspend {
		if _, err = frozen(chart.Status.Artifact); err == nil {
			pinGit(&s, chart.Status.ObservedSourceArtifactRevision)
		}
	}
	return s, within(sourcev1.HelmChartKind, chart, err)
}

// isStatic says that a repository has no index, and so nothing to report.
func isStatic(repo *sourcev1.HelmRepository) bool {
	return repo.Spec.Type == sourcev1.HelmRepositoryTypeOCI
}

func helm(repo *sourcev1.HelmRepository) (release.Source, error) {
	spec := repo.Spec
	s := release.Source{
		Helm: &release.HelmSource{URL: spec.URL}, Namespace: repo.Namespace, Secret: name(spec.SecretRef), CertSecret: name(spec.CertSecretRef),
		PassCredentials: spec.PassCredentials, TLSOptional: spec.Insecure, Interval: repo.GetRequeueAfter(), Timeout: timeout(spec.Timeout),
	}
	if isStatic(repo) != strings.HasPrefix(spec.URL, sourcev1.OCIRepositoryPrefix) {
		return s, invalid(sourcev1.URLInvalidReason, "spec.url: an oci:// URL and spec.type oci go together; set both or neither")
	}
	if !isStatic(repo) {
		return s, nil // a provider means nothing to an index
	}
	return s, checkProvider(spec.Provider)
}

// chartRevision is the chart's version, with the build that says what else went into it.
func chartRevision(chart *sourcev1.HelmChart, a *release.Artifact) string {
	var build []string
	if chart.Spec.ReconcileStrategy == sourcev1.ReconcileStrategyRevision && a.Commit != "" {
		build = append(build, a.Commit[:12])
	}
	if len(chart.Spec.ValuesFiles) > 0 {
		build = append(build, strconv.FormatInt(chart.Generation, 10))
	}
	if len(build) == 0 {
		return a.ChartVersion
	}
	version, _, _ := strings.Cut(a.ChartVersion, "+")
	return version + "+" + strings.Join(build, ".")
}
