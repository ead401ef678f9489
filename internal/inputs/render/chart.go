package render

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"windvane.dev/windvane/internal/inputs/secrecy"
)

// largestRecorded is the size of a chart's templates and files above which they are left out of Helm's record at once.
// They would hardly ever fit a Secret, and finding that out takes many times their size in memory.
const largestRecorded = 8 << 20

// loadedChart is a parsed Helm chart, with the results that all its renders share.
type loadedChart struct {
	root *chart.Chart
	// recordTail is the JSON of the chart's fields that values cannot change.
	recordTail []byte
	bytes      int

	// These caches are filled as renders need them. Their keys are pointers that copyChart preserves.
	schemas       map[*byte]*jsonschema.Schema
	apiReferences map[*common.File]apiReferences
	defines       map[*common.File][]string
	words         secrecy.Words
	parsed        parsedTemplates
}

func loadChart(archive []byte) (*loadedChart, error) {
	root, err := loader.LoadArchive(bytes.NewReader(archive))
	if err != nil {
		return nil, fmt.Errorf("load the chart: %w", err)
	}
	if err := checkInstallable(root); err != nil {
		return nil, err
	}
	c := &loadedChart{
		root:          root,
		schemas:       map[*byte]*jsonschema.Schema{},
		apiReferences: map[*common.File]apiReferences{},
		defines:       map[*common.File][]string{},
	}
	templates, files := root.Templates, root.Files
	if sizeOf(templates)+sizeOf(files) > largestRecorded {
		templates, files = nil, nil
	}
	c.recordTail, err = json.Marshal(struct {
		Lock          *chart.Lock    `json:"lock"`
		Templates     []*common.File `json:"templates"`
		Schema        []byte         `json:"schema"`
		SchemaModTime time.Time      `json:"schemamodtime"`
		Files         []*common.File `json:"files"`
		ModTime       time.Time      `json:"modtime,omitzero"`
	}{root.Lock, templates, root.Schema, root.SchemaModTime, files, root.ModTime})
	if err != nil {
		return nil, fmt.Errorf("encode the chart: %w", err)
	}
	c.bytes = len(c.recordTail)
	c.prepare(root)
	return c, nil
}

func sizeOf(files []*common.File) (size int) {
	for _, f := range files {
		size += len(f.Data)
	}
	return size
}

func checkInstallable(ch *chart.Chart) error {
	if v := ch.Metadata.APIVersion; v != chart.APIVersionV1 && v != chart.APIVersionV2 {
		return fmt.Errorf("Chart.yaml: apiVersion %s is not supported; use v2", v)
	}
	if t := ch.Metadata.Type; t != "" && t != "application" {
		return fmt.Errorf("%s charts are not installable", t)
	}
	var missing []string
	for _, want := range ch.Metadata.Dependencies {
		if !slices.ContainsFunc(ch.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == want.Name }) {
			missing = append(missing, want.Name)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("dependencies are in Chart.yaml but missing from the charts folder: %s",
			strings.Join(missing, ", "))
	}
	return nil
}

// prepare makes ch and its subcharts ready for repeated rendering, and adds their size to c.bytes.
func (c *loadedChart) prepare(ch *chart.Chart) {
	// A compiled schema and parsed values take several times the room of their text.
	const growth = 8
	for _, f := range ch.Raw {
		if f.Name == "values.yaml" || f.Name == schemaFile {
			c.bytes += growth * len(f.Data)
		}
	}
	ch.Raw = nil
	for _, f := range slices.Concat(ch.Templates, ch.Files) {
		// The loader's buffers are up to twice as large as what they hold.
		f.Data = bytes.Clone(f.Data)
		c.bytes += len(f.Data)
	}
	ch.Templates = withMarkers(ch.Templates)
	// Helm loads subcharts in random order.
	slices.SortFunc(ch.Dependencies(), func(a, b *chart.Chart) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Metadata.Version, b.Metadata.Version))
	})
	for _, sub := range ch.Dependencies() {
		c.prepare(sub)
	}
}

func (c *loadedChart) size() int { return c.bytes }

// copyChart copies what dependency processing changes, and the lists that a
// template can sort in place. Helm itself copies values before it changes them.
func copyChart(ch *chart.Chart) *chart.Chart {
	out, metadata := *ch, *ch.Metadata
	out.Metadata = &metadata
	metadata.Keywords = slices.Clone(metadata.Keywords)
	metadata.Sources = slices.Clone(metadata.Sources)
	metadata.Dependencies = slices.Clone(metadata.Dependencies)
	for i, original := range metadata.Dependencies {
		dependency := *original
		dependency.Tags = slices.Clone(dependency.Tags)
		metadata.Dependencies[i] = &dependency
	}
	out.SetDependencies()
	for _, sub := range ch.Dependencies() {
		out.AddDependency(copyChart(sub))
	}
	return &out
}

// record encodes a processed copy of the chart as Helm stores it. The parts
// are joined by hand because encoding/json would scan the large one again.
// If the record's id is the known one, only that is returned.
func (c *loadedChart) record(ch *chart.Chart, known string) (_ json.RawMessage, id string, _ error) {
	head, err := json.Marshal(struct {
		Metadata *chart.Metadata `json:"metadata"`
		Values   map[string]any  `json:"values"`
	}{ch.Metadata, ch.Values})
	if err != nil {
		return nil, "", fmt.Errorf("encode the chart: %w", err)
	}
	if id = fmt.Sprintf("%x", sha256.Sum256(head)); id == known {
		return nil, id, nil
	}
	return slices.Concat(head[:len(head)-1], []byte(","), c.recordTail[1:]), id, nil
}
