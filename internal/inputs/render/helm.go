package render

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	valuesutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"windvane.dev/windvane/internal/core"
)

const notesFile = "NOTES.txt"

// draft tries the parsed templates first. If one fails, it starts again, since templates can change their values.
func (c *loadedChart) draft(req *request, w *templateEnv) (*draft, error) {
	results := maps.Clone(w.results)
	d, err := c.draftWith(c.parsed.render, w.funcs(true), req, w)
	if errors.Is(err, errNoMessage) {
		w.results = results
		return c.draftWith(renderAnew, w.funcs(w.lenient), req, w)
	}
	return d, err
}

type renderFunc func(*chart.Chart, common.Values, template.FuncMap) (map[string]string, error)

// draftWith runs the steps of helm install that come before sorting the output.
func (c *loadedChart) draftWith(
	render renderFunc, funcs template.FuncMap, req *request, w *templateEnv,
) (*draft, error) {
	ch := copyChart(c.root)
	if req.Build != nil {
		version, _, _ := strings.Cut(ch.Metadata.Version, "+")
		ch.Metadata.Version = strings.TrimSuffix(version+"+"+*req.Build, "+")
	}
	if req.Defaults != nil {
		ch.Values = req.Defaults
	}
	if err := checkKubeVersion(ch, req.Cluster.Version); err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependencies(ch, req.Values); err != nil {
		return nil, valuesError(err)
	}
	d := &draft{Output: Output{Name: ch.Name(), Version: ch.Metadata.Version, AppVersion: ch.AppVersion()}}

	var crds []chart.CRD
	if !req.SkipCRDs {
		crds = ch.CRDObjects()
	}
	for _, crd := range crds {
		d.CRDs = append(d.CRDs, core.File{Name: crd.Filename, Data: crd.File.Data})
	}
	capabilities, err := c.capabilities(req.Cluster, crds)
	if err != nil {
		return nil, err
	}

	options := common.ReleaseOptions{
		Name: req.Name, Namespace: req.Namespace, Revision: req.Revision, IsInstall: !req.Upgrade,
		IsUpgrade: req.Upgrade,
	}
	// Helm's own validation would follow references to files and hosts.
	const skipValidation = true
	top, err := valuesutil.ToRenderValuesWithSchemaValidation(ch, req.Values, options, capabilities, skipValidation)
	if err != nil {
		return nil, valuesError(err)
	}
	coalesced := top["Values"].(common.Values).AsMap()
	if err := req.Limits.CheckNesting(coalesced); err != nil {
		return nil, fmt.Errorf("the values, with the chart's defaults: %w", err)
	}
	if !req.SkipSchema {
		if err := c.validate(ch, coalesced); err != nil {
			return nil, err
		}
	}
	if !req.forTrace {
		d.APIs = c.apisAskedAbout(ch, coalesced)
		if d.Chart, d.ChartID, err = c.record(ch, req.KnownChart); err != nil {
			return nil, err
		}
	}

	d.Generated = recordGenerators(funcs, req.Kept, w.decoys)
	d.files, err = render(ch, top, funcs)
	reportProgress("")
	if err != nil {
		return nil, templateError(err)
	}
	d.Notes = d.files[path.Join(ch.Name(), "templates", notesFile)]
	for name := range d.files {
		if strings.HasSuffix(name, notesFile) || strings.HasSuffix(name, markerSuffix) {
			delete(d.files, name)
		}
	}
	return d, nil
}

// Helm's engine does not report which template it is running. So each template gets a marker template that reports it,
// named so that the engine runs the marker just before it.
const (
	markerSuffix = "\x01"
	markerFunc   = "windvaneSignpost"
)

func reportMarker(name string) string {
	reportProgress(strings.TrimSuffix(name, markerSuffix))
	return ""
}

func withMarkers(templates []*common.File) []*common.File {
	text := fmt.Appendf(nil, "{{%s .Template.Name}}", markerFunc)
	for _, t := range templates {
		if !isPartial(t) {
			templates = append(templates, &common.File{Name: t.Name + markerSuffix, Data: text})
		}
	}
	return templates
}
