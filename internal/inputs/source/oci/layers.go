package oci

import (
	"context"
	"fmt"
	"slices"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/limits"
	"windvane.dev/windvane/internal/core/version"
	"windvane.dev/windvane/internal/inputs/source/bundle"
	"windvane.dev/windvane/internal/inputs/source/verify"
)

// ChartLayer is the media type of a chart.
const ChartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

const (
	legacyChartLayer = "application/tar+gzip"
	provenanceLayer  = "application/vnd.cncf.helm.chart.provenance.v1.prov"
	// packedFolder marks a layer that the oras CLI made from a folder.
	packedFolder = "io.deis.oras.content.unpack"
	maxLayers    = 256
)

func (r *repository) open(ctx context.Context, top ocispec.Descriptor, req Request) (*bundle.Contents, error) {
	m, err := r.manifest(ctx, top)
	if err == nil && len(m.Manifests) > 0 {
		m, err = r.manifest(ctx, anyPlatform(m.Manifests))
	}
	if err != nil {
		return nil, err
	}
	if req.Layer != "" {
		if m.Layers, err = r.only(m, req.Layer); err != nil {
			return nil, err
		}
	}
	chart, isChart := m.layer(ChartLayer)
	if !isChart && len(m.Layers) == 1 {
		chart, _ = m.layer(legacyChartLayer)
	}
	if req.CheckDigest != nil {
		if err := req.CheckDigest(top.Digest.String(), chart.Digest.String()); err != nil {
			return nil, err
		}
	}
	if req.Verify.Method == core.VerifyProvenance {
		if err := r.checkProvenance(ctx, m, chart, req.Verify.Keys); err != nil {
			return nil, err
		}
	}
	if chart.Digest != "" {
		// The signature covers the chart alone, so no other layer may add to it.
		m.Layers = []ocispec.Descriptor{chart}
	}
	files, err := r.unpack(ctx, m.Layers)
	return &bundle.Contents{
		Files: files, Archive: true, Chart: isChart, Workspace: chart.Digest == "", Annotations: m.Annotations,
	}, err
}

func (r *repository) only(m manifest, mediaType string) ([]ocispec.Descriptor, error) {
	var types []string
	for _, layer := range m.Layers {
		if layer.MediaType == mediaType || mediaType == core.AnyLayer {
			return []ocispec.Descriptor{layer}, nil
		}
		types = append(types, layer.MediaType)
	}
	return nil, core.FaultFiles.Mark(fmt.Errorf("%s has no layer of the media type %s; it has %s",
		r.name, mediaType, version.List(types)))
}

func (m manifest) layer(mediaType string) (ocispec.Descriptor, bool) {
	if i := slices.IndexFunc(m.Layers, func(d ocispec.Descriptor) bool { return d.MediaType == mediaType }); i >= 0 {
		return m.Layers[i], true
	}
	return ocispec.Descriptor{}, false
}

// anyPlatform returns the first image of an index, since Kubernetes manifests are the same on every platform. It skips
// attestations, which builders list under the platform "unknown".
func anyPlatform(images []ocispec.Descriptor) ocispec.Descriptor {
	isImage := func(d ocispec.Descriptor) bool { return d.Platform == nil || d.Platform.OS != "unknown" }
	return images[max(0, slices.IndexFunc(images, isImage))]
}

func (r *repository) unpack(ctx context.Context, layers []ocispec.Descriptor) (*bundle.Node, error) {
	if len(layers) > maxLayers {
		return nil, fmt.Errorf("%s has more than %d layers", r.name, maxLayers)
	}
	total, limit := int64(0), r.Limits.Of(limits.DownloadSize)
	for _, layer := range layers {
		total += min(max(layer.Size, 0), limit.Max+1)
		if total > limit.Max {
			return nil, fmt.Errorf("%s: %w", r.name, limit.Refusal())
		}
	}
	return bundle.UnpackOnce(ctx, r.CachingClient, r.key("files", core.Digest(layers)),
		func(u *bundle.Unpacker) error { return r.addLayers(ctx, u, layers, limit) })
}

func (r *repository) addLayers(
	ctx context.Context, unpacker *bundle.Unpacker, layers []ocispec.Descriptor, limit limits.Bound,
) error {
	for _, layer := range layers {
		blob, err := r.blob(ctx, layer, limit)
		if err != nil {
			return err
		}
		// The oras CLI labels a plain file as a tar too, so only its title tells.
		title := layer.Annotations[ocispec.AnnotationTitle]
		if title == "" || layer.MediaType == ChartLayer || layer.Annotations[packedFolder] == "true" ||
			bundle.IsArchive(title) {
			err = unpacker.AddArchive(blob)
		} else {
			err = unpacker.AddFile(title, blob)
		}
		if err != nil {
			return core.FaultFiles.Mark(fmt.Errorf("layer %s of %s: %w", layer.Digest, r.name, err))
		}
	}
	return nil
}

func (r *repository) checkProvenance(
	ctx context.Context, m manifest, chart ocispec.Descriptor, keys verify.Keys,
) error {
	layer, ok := m.layer(provenanceLayer)
	if !ok || chart.Digest == "" {
		return verify.Failed("%s has no provenance file; push a chart that helm package --sign made", r.name)
	}
	provenance, err := r.read(ctx, layer, limits.Fixed(verify.MaxSignature))
	if err != nil {
		return err
	}
	return keys.Provenance(provenance, "", chart.Digest.String())
}
