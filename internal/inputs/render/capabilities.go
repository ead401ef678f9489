package render

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"sync"

	goyaml "go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"windvane.dev/windvane/internal/kube/manifest"
)

// helmVersion returns the version of the Helm SDK in this program. Without Helm's own linker flags the SDK reports no
// patch number, which breaks charts that match the version against a pattern.
var helmVersion = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "helm.sh/helm/v4" {
				return module.Version
			}
		}
	}
	return common.DefaultCapabilities.HelmVersion.Version + ".0"
})

func checkKubeVersion(ch *chart.Chart, version string) error {
	want := ch.Metadata.KubeVersion
	if want == "" || chartutil.IsCompatibleRange(want, version) {
		return nil
	}
	// A vendor's suffix, as in v1.33.4-gke.1, does not make a pre-release.
	if plain, err := common.ParseKubeVersion(version); err == nil && chartutil.IsCompatibleRange(want, plain.String()) {
		return nil
	}
	return fmt.Errorf("Chart.yaml requires kubeVersion %s, and the cluster has %s", want, version)
}

// capabilities describes the cluster as it will be once crds are installed,
// which is when Helm looks at it.
func (c *loadedChart) capabilities(cluster Capabilities, crds []chart.CRD) (*common.Capabilities, error) {
	apis := cluster.APIVersions
	for _, crd := range crds {
		defined, ok := c.defines[crd.File]
		if !ok {
			var err error
			if defined, err = definedAPIs(manifest.WithoutSchemas(crd.File.Data)); err != nil {
				return nil, fmt.Errorf("%s: %w", crd.Filename, err)
			}
			c.defines[crd.File] = defined
		}
		for _, api := range defined {
			if !slices.Contains(apis, api) {
				apis = append(apis, api)
			}
		}
	}
	capabilities := &common.Capabilities{
		KubeVersion: common.KubeVersion{Version: cluster.Version, Major: cluster.Major, Minor: cluster.Minor},
		APIVersions: apis,
		HelmVersion: common.DefaultCapabilities.HelmVersion,
	}
	capabilities.HelmVersion.Version = helmVersion()
	return capabilities, nil
}

// definition is the part of a CRD, or of a list of them, that shows in discovery.
type definition struct {
	Kind  string
	Items []definition
	Spec  struct {
		Group    string
		Names    struct{ Kind string }
		Versions []struct {
			Name   string
			Served bool
		}
	}
}

func definedAPIs(data []byte) ([]string, error) {
	var apis []string
	decoder := goyaml.NewDecoder(bytes.NewReader(data))
	for {
		var doc definition
		err := decoder.Decode(&doc)
		if errors.Is(err, io.EOF) {
			return apis, nil
		}
		// A crds folder may hold other kinds, whose fields have other types.
		if _, otherShape := errors.AsType[*goyaml.TypeError](err); err != nil && !otherShape {
			return nil, err
		}
		for _, crd := range append(doc.Items, doc) {
			for _, version := range crd.Spec.Versions {
				if crd.Kind == "CustomResourceDefinition" && version.Served {
					groupVersion := crd.Spec.Group + "/" + version.Name
					apis = append(apis, groupVersion, groupVersion+"/"+crd.Spec.Names.Kind)
				}
			}
		}
	}
}
