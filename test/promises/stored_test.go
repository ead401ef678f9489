package promises

import (
	"bytes"
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	v1 "windvane.dev/windvane/api/v1"
)

const (
	stored = "testdata/stored"
	// frozenRepository stands for the test's own, whose port varies.
	frozenRepository = "http://charts.example.com"
)

// Each file is all that one version stored. Add one with -freeze when a stored format grows, and edit none.
func TestWhatWasStoredOpensAndUpgradesNothing(t *testing.T) {
	if *freeze != "" {
		newEstate(t).freeze(filepath.Join(stored, *freeze+".yaml"))
		return
	}
	files, _ := filepath.Glob(stored + "/*.yaml")
	if len(files) == 0 {
		t.Fatal("nothing is stored")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			e := newEstate(t)
			b := e.thaw(file)
			e.unmoved("with what was stored", func() {
				for i, taken := range e.restore(b) {
					if taken.GroupVersionKind().Group == v1.GroupVersion.Group {
						wantWhole(t, b[i], taken)
					}
				}
			})
			// The ledgers were opened, and not begun anew.
			if events := e.Existing("patched").Events().With(v1.EventSynced, "took over"); len(events) > 0 {
				t.Error(events)
			}
			e.Existing("patched").Annotate(v1.AnnotationRollbackTo, "1")
			e.Existing("patched").AwaitReady(3)
			e.WantField("ConfigMap", "patched", "data.value", "1.0.0 7")
		})
	}
}

// wantWhole allows a later version's defaults beside what was stored.
func wantWhole(t *testing.T, was, now unstructured.Unstructured) {
	t.Helper()
	added := cmp.FilterPath(func(p cmp.Path) bool {
		_, isField := p.Last().(cmp.MapIndex)
		before, _ := p.Last().Values()
		return isField && !before.IsValid()
	}, cmp.Ignore())
	for _, part := range []string{"spec", "status"} {
		if diff := cmp.Diff(was.Object[part], now.Object[part], added); diff != "" {
			t.Errorf("the %s of %s/%s (-stored +opened):\n%s", part, was.GetKind(), was.GetName(), diff)
		}
	}
}

// freeze writes ledgers as text, to be read by people.
func (e estate) freeze(file string) {
	e.populate()
	e.Operator.Stop()
	var out bytes.Buffer
	for _, o := range e.saveAll() {
		if o.GetNamespace() == e.Operator.SystemNamespace {
			ledger, err := base64.StdEncoding.DecodeString(e.FieldOf(&o, `data.ledger\.json`))
			e.Must(err)
			o.Object["stringData"] = map[string]any{"ledger.json": string(ledger)}
			delete(o.Object, "data")
			o.SetNamespace(v1.SystemNamespace)
		}
		if o.GroupVersionKind().Group != v1.GroupVersion.Group {
			delete(o.Object, "status")
		}
		if o.GetLabels()[v1.LabelRelease] == "" {
			o.SetManagedFields(nil)
		}
		line, err := o.MarshalJSON()
		e.Must(err)
		out.WriteString("---\n" + strings.ReplaceAll(string(line), e.Repo.URL, frozenRepository))
	}
	e.Must(os.MkdirAll(stored, 0o755))
	e.Must(os.WriteFile(file, out.Bytes(), 0o644))
}

func (e estate) thaw(file string) (b backup) {
	text, err := os.ReadFile(file)
	e.Must(err)
	for document := range strings.SplitSeq(strings.ReplaceAll(string(text), frozenRepository, e.Repo.URL)[len("---\n"):], "\n---\n") {
		var o unstructured.Unstructured
		e.Must(yaml.Unmarshal([]byte(document), &o))
		if o.GetNamespace() == v1.SystemNamespace {
			o.SetNamespace(e.Operator.SystemNamespace)
		}
		b = append(b, o)
	}
	return b
}
