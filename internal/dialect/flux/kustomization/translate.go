package kustomization

import (
	"cmp"
	"fmt"
	"path"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/dialect/flux"
	"windvane.dev/windvane/internal/dialect/flux/fluxsource"
	"windvane.dev/windvane/internal/dialect/native"
)

// Translate translates a Kustomization.
func (d Dialect) Translate(resource core.Object, others core.Lookup) (core.Spec, error) {
	ks := resource.(*kustomizev1.Kustomization)
	spec, err := core.NewSpec(d.Kind().GroupKind(), resource)
	spec.Metadata.Finalizer, spec.Wording = kustomizev1.KustomizationFinalizer, wording
	spec.Controls.Fetch = ks.Annotations[meta.ReconcileRequestAnnotation]
	spec.Controls.SuspendBySpec(ks.Spec.Suspend)
	spec.Controls.Orphans = ks.Spec.Suspend

	spec.Release = convention.Release(ks.Namespace, ks.Name)
	spec.Access = core.Access{
		ServiceAccount: cmp.Or(ks.Spec.ServiceAccountName, d.DefaultServiceAccount), Trusted: true,
		KubeConfig: flux.KubeConfig(ks.Spec.KubeConfig, cmp.Or(d.KubeConfigAccount, d.DefaultServiceAccount)),
	}
	spec.Marks = core.Marks{
		Labels: map[string]string{LabelName: ks.Name, LabelNamespace: ks.Namespace}, Convention: convention,
	}
	spec.Takeover.Predecessor = predecessor(&ks.Status)
	spec.Policy, spec.Actions = policies(ks)
	spec.Exceptions = d.exceptions(ks)
	spec.Monitoring = monitoring(ks)
	spec.Rendering = d.rendering(ks)

	unavailable := d.addSource(&spec, ks, others)
	spec.DependsOn = d.dependencies(ks, spec.Selection.Origin, others)
	if decryption := ks.Spec.Decryption; decryption != nil && decryption.SecretRef != nil {
		spec.DecryptWith(decryption.SecretRef.Name)
	} else if decryption != nil && d.DefaultKeys != nil {
		spec.Rendering.Decryption, spec.Source.Encrypted = d.DefaultKeys, true
	}
	if refusal := d.refusal(ks); refusal != nil {
		return spec, refusal
	}
	return spec, cmp.Or(err, unavailable)
}

// sourceOf names the resource that spec.sourceRef refers to.
func sourceOf(ks *kustomizev1.Kustomization) core.Owner {
	ref := ks.Spec.SourceRef
	return core.Owner{
		Group: sourcev1.GroupVersion.Group, Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, ks.Namespace),
		Name: ref.Name,
	}
}

// addSource fills in the spec's Source and Selection.
func (d Dialect) addSource(spec *core.Spec, ks *kustomizev1.Kustomization, others core.Lookup) error {
	if denied := d.accessDenied(ks); denied != nil {
		return denied
	}
	source, artifact, err := d.Files(sourceOf(ks), others)
	folder := cmp.Or(path.Clean("/" + ks.Spec.Path)[1:], ".")
	if source.Git != nil {
		source.Git.Path = folder
	} else {
		source.Path = folder
	}
	source.Format, source.Layout, source.Kustomize = core.FormatKustomize, core.LayoutListed, buildOptions(ks)
	spec.Source = fluxsource.WithDefaultAccount(source, d.DefaultServiceAccount)
	if !d.Declared {
		spec.Selection.Feed, spec.Selection.Folder = sourceOf(ks).String(), folder
	}
	if artifact != nil {
		spec.Selection.Origin = artifact.Revision
		spec.Selection.Applied = ks.Status.LastAppliedRevision == artifact.Revision &&
			ks.Status.LastAttemptedRevision == ks.Status.LastAppliedRevision
		spec.Selection.BuiltFrom = artifact.Metadata["org.opencontainers.image.revision"]
	}
	return err
}

func buildOptions(ks *kustomizev1.Kustomization) *core.KustomizeOptions {
	spec := &ks.Spec
	options := &core.KustomizeOptions{
		Namespace: spec.TargetNamespace, NamePrefix: spec.NamePrefix, NameSuffix: spec.NameSuffix,
		Components: spec.Components, OptionalComponents: spec.IgnoreMissingComponents, DropUnknownFields: true,
	}
	for _, image := range spec.Images {
		options.Images = append(options.Images, core.Image(image))
	}
	for _, patch := range spec.Patches {
		options.Patches = append(options.Patches, core.Patch{Patch: patch.Patch, Target: flux.Selector(patch.Target)})
	}
	for _, option := range spec.BuildMetadata {
		options.BuildMetadata = append(options.BuildMetadata, string(option))
	}
	return options
}

func (d Dialect) rendering(ks *kustomizev1.Kustomization) core.Rendering {
	rendering := core.Rendering{NoHooks: true}
	if common := ks.Spec.CommonMetadata; common != nil && len(common.Labels)+len(common.Annotations) > 0 {
		rendering.Patches = []core.Patch{
			{Labels: common.Labels, Annotations: common.Annotations, Field: "commonMetadata"},
		}
	}
	postBuild := ks.Spec.PostBuild
	if postBuild == nil {
		return rendering
	}
	variables := &core.Variables{
		Inline: postBuild.Substitute, Mode: core.FillText,
		OnlyIfAny: ks.GetSubstituteStrategy() != kustomizev1.SubstituteStrategyAlways,
	}
	if d.Gates.UnsetIsEmpty {
		variables.Mode = core.FillTextOrEmpty
	}
	for _, ref := range postBuild.SubstituteFrom {
		variables.From = append(variables.From, core.ValuesRef{Kind: ref.Kind, Name: ref.Name, Optional: ref.Optional})
	}
	rendering.Variables = variables
	return rendering
}

// dependencies translates spec.dependsOn. One that has the same source must have applied the given revision.
func (d Dialect) dependencies(ks *kustomizev1.Kustomization, revision string, others core.Lookup) []core.Dependency {
	var all []core.Dependency
	for _, ref := range ks.Spec.DependsOn {
		dependency := core.Dependency{
			Owner: core.OwnerOf(d.Kind().GroupKind(), ks), Version: d.Kind().Version,
			Ready: ref.ReadyExpr, Also: d.Gates.AdditiveCELDependencyCheck,
		}
		dependency.Namespace, dependency.Name = cmp.Or(ref.Namespace, ks.Namespace), ref.Name
		if revision != "" && (dependency.Ready == "" || dependency.Also) {
			other := kind.Find(others, dependency.Namespace, dependency.Name)
			if other == nil || (sourceOf(other) == sourceOf(ks) && other.Status.LastAppliedRevision != revision) {
				dependency.Lags = fmt.Sprintf("has yet to apply revision %s", revision)
			}
		}
		all = append(all, dependency)
	}
	return all
}

func monitoring(ks *kustomizev1.Kustomization) core.Monitoring {
	m := core.Monitoring{Drift: core.Drift{Mode: core.DriftHeal, RemoveAdditions: true}}
	for _, rule := range ks.Spec.Ignore {
		m.Drift.Ignore = append(m.Drift.Ignore, core.IgnoreRule{Target: flux.Selector(rule.Target), Paths: rule.Paths})
	}
	m.Drift.Ignore = append(m.Drift.Ignore, native.FluxSteering)
	m.Health = flux.HealthRules(ks.Spec.HealthCheckExprs)
	if ks.Spec.Wait {
		return m
	}
	for _, check := range ks.Spec.HealthChecks {
		gvk := schema.FromAPIVersionAndKind(cmp.Or(check.APIVersion, "apps/v1"), check.Kind)
		m.Awaited = append(m.Awaited, core.NewRef(gvk, check.Namespace, check.Name))
	}
	return m
}
