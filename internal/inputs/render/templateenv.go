package render

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"windvane.dev/windvane/internal/inputs/secrecy"
)

// templateEnv provides what templates get from outside their chart and values: the time, random values and lookups. It
// records them, so that a second render differs from the first only in its secrets, and makes no request and no RSA
// key.
type templateEnv struct {
	look    lookupFunc
	found   map[Lookup]lookedUp
	results map[string][][]reflect.Value
	now     func() time.Time
	yaml    yamlFuncs
	// readSecret is set once a lookup has found a Secret.
	readSecret bool

	// tracer is set for the second render. If lenient is true, that render ignores the chart's fail and required.
	tracer  *secrecy.Tracer
	lenient bool
	// decoys replace the generated keys in the second render.
	decoys map[string]string
}

type lookedUp struct {
	data []byte
	err  error
}

// randomFuncs are the functions whose result differs from call to call.
var randomFuncs = func() template.FuncMap {
	all, chosen := sprig.TxtFuncMap(), template.FuncMap{}
	for _, name := range []string{
		"randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randInt", "randBytes", "uuidv4", "shuffle",
		"bcrypt", "htpasswd", "encryptAES", "genPrivateKey", "genCA", "genCAWithKey",
		"genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
	} {
		chosen[name] = all[name]
	}
	return chosen
}()

func newTemplateEnv(req *request, look lookupFunc) *templateEnv {
	return &templateEnv{
		look: look, found: map[Lookup]lookedUp{}, results: map[string][][]reflect.Value{},
		now:  func() time.Time { return time.Now().Add(req.ClockShift) },
		yaml: yamlFuncs{encoded: memo[string]{}, decoded: memo[map[string]any]{}},
	}
}

// replay prepares for the second render.
func (w *templateEnv) replay(tracer *secrecy.Tracer, lenient bool) {
	w.tracer, w.lenient = tracer, lenient
	for l, found := range w.found {
		if secrecy.IsSecretKind(l.APIVersion, l.Kind) && len(found.data) > 0 {
			_, _ = w.decode(l, found.data) // the tracer must know of it even if the second render never asks
		}
	}
}

// funcs returns the functions that replace Helm's. With ownChecks, those include fail and required.
func (w *templateEnv) funcs(ownChecks bool) template.FuncMap {
	funcs := maps.Clone(randomFuncs)
	funcs["now"] = w.now
	for name, f := range funcs {
		funcs[name] = w.recorded(name, f)
	}
	funcs["lookup"] = w.lookup
	funcs["toYaml"], funcs["fromYaml"] = w.yaml.toYAML, w.yaml.fromYAML
	funcs[markerFunc] = reportMarker
	if ownChecks {
		funcs["fail"] = func(string) (string, error) { return "", w.failIf(true) }
		funcs["required"] = func(_ string, value any) (any, error) {
			return value, w.failIf(value == nil || value == "")
		}
	}
	return funcs
}

func (w *templateEnv) failIf(failed bool) error {
	if failed && !w.lenient {
		return errNoMessage
	}
	return nil
}

// recorded wraps f so that the second render gets the results that the first got for the same arguments.
func (w *templateEnv) recorded(name string, f any) any {
	function := reflect.ValueOf(f)
	return reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
		call := name
		for _, arg := range args {
			call += fmt.Sprintf(" %#v", arg.Interface())
		}
		if earlier := w.results[call]; w.tracer != nil && len(earlier) > 0 {
			w.results[call] = earlier[1:]
			return earlier[0]
		}
		result := function.Call(args)
		if w.tracer == nil && len(w.results[call]) < maxRecorded {
			w.results[call] = append(w.results[call], result)
		}
		return result
	}).Interface()
}

// maxRecorded bounds the memory for a call in a loop. Later results differ between the renders, and count as secret.
const maxRecorded = 1000

// lookup caches its results, since charts often look up one Secret many times. In the second render, an object that the
// first did not ask for does not exist, or fails as the first render's lookup did, so that the two errors differ only
// in the name.
func (w *templateEnv) lookup(apiVersion, kind, namespace, name string) (map[string]any, error) {
	l := Lookup{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}
	found, asked := w.found[l]
	if !asked && w.tracer == nil {
		found.data, found.err = w.look(l)
		w.found[l] = found
	} else if !asked {
		found.err = w.failureFor(l)
	}
	if found.err != nil || len(found.data) == 0 {
		return map[string]any{}, found.err
	}
	return w.decode(l, found.data)
}

func (w *templateEnv) failureFor(l Lookup) error {
	for first, found := range w.found {
		if found.err != nil { // it ended the first render, so there is only one
			other := strings.NewReplacer(
				strconv.Quote(first.Name), strconv.Quote(l.Name),
				strconv.Quote(first.Namespace), strconv.Quote(l.Namespace),
			)
			return errors.New(other.Replace(found.err.Error()))
		}
	}
	return nil
}

func (w *templateEnv) decode(l Lookup, data []byte) (map[string]any, error) {
	object := map[string]any{}
	// This decoder makes integers int64, as a Kubernetes client does.
	err := kubejson.Unmarshal(data, &object)
	if secrecy.IsSecretKind(l.APIVersion, l.Kind) {
		w.readSecret = true
		if w.tracer != nil {
			w.tracer.ReplaceLookedUp(object)
		}
	}
	return object, err
}
