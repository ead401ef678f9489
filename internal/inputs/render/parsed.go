package render

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"path"
	"reflect"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"
)

// errNoMessage stands for any error of a parsed template. Only a render by Helm's engine alone gives Helm's message.
var errNoMessage = errors.New("a template failed")

// parsedTemplates keeps a chart's templates parsed between renders. Helm's engine parses them in each call, which takes
// as long as running them. So one call is left suspended, in a loop that includes whichever template it is asked for. A
// render is another call, on stubs that ask the loop. Helm still decides their order, and what each of them sees.
type parsedTemplates struct {
	// charts identifies the subcharts that were enabled, since only their templates are defined.
	charts string
	next   func() (string, bool)
	stop   func()

	// These are set only while a render runs.
	funcs template.FuncMap
	call  struct {
		Name  string
		Scope any
	}
}

// render returns what [renderAnew] would, or errNoMessage. Funcs must have the same names and types in each call.
func (p *parsedTemplates) render(
	ch *chart.Chart, top common.Values, funcs template.FuncMap,
) (map[string]string, error) {
	if charts := chartsIn(ch); charts != p.charts {
		p.close()
		p.charts = charts
		p.next, p.stop = iter.Pull(p.loop(ch, funcs))
	}
	p.funcs = funcs
	defer func() { p.funcs, p.call.Scope = nil, nil }()

	stub := []byte("{{run .Template.Name .}}")
	stubs := mapTemplates(copyChart(ch), func(t *common.File) *common.File {
		if isPartial(t) || strings.HasSuffix(t.Name, markerSuffix) {
			return nil
		}
		return &common.File{Name: t.Name, Data: stub}
	})
	files, err := renderAnew(stubs, top, template.FuncMap{"run": func(name string, scope any) (string, error) {
		reportProgress(name)
		p.call.Name, p.call.Scope = name, scope
		if text, ok := p.next(); ok {
			return text, nil
		}
		return "", errNoMessage
	}})
	if err != nil || len(files) == 0 { // With no template to run, the partials have not been parsed.
		p.close()
		return nil, errNoMessage
	}
	return files, nil
}

// close drops the parsed templates.
func (p *parsedTemplates) close() {
	if p.stop != nil {
		p.stop()
	}
	*p = parsedTemplates{}
}

// loop parses the templates, and yields the text of p.call until one fails. It takes the place of the markers, of which
// one runs first. It outlives the release, so the chart must not be able to call or redefine it: its names are random.
func (p *parsedTemplates) loop(ch *chart.Chart, funcs template.FuncMap) iter.Seq[string] {
	random := rand.Text()
	loop := fmt.Appendf(nil, "{{range calls%s}}{{include .Name .Scope | result%[1]s}}{{end}}", random)
	host := mapTemplates(copyChart(ch), func(t *common.File) *common.File {
		if strings.HasSuffix(t.Name, markerSuffix) {
			return &common.File{Name: t.Name + random, Data: loop}
		}
		return t
	})
	current := template.FuncMap{}
	for name, f := range funcs {
		current[name] = reflect.MakeFunc(reflect.TypeOf(f), func(args []reflect.Value) []reflect.Value {
			return reflect.ValueOf(p.funcs[name]).Call(args)
		}).Interface()
	}
	return func(yield func(string) bool) {
		var text string
		current["result"+random] = func(included string) string {
			text = included
			return ""
		}
		current["calls"+random] = func() iter.Seq[any] {
			return func(include func(any) bool) {
				for include(&p.call) && yield(text) {
					text = ""
				}
				panic(errNoMessage) // The engine recovers, and runs no other template.
			}
		}
		_, _ = renderAnew(host, nil, current)
	}
}

// renderAnew has Helm's engine parse and run the templates.
func renderAnew(ch *chart.Chart, top common.Values, funcs template.FuncMap) (map[string]string, error) {
	return engine.Engine{CustomTemplateFuncs: funcs}.RenderWithContext(context.Background(), ch, top)
}

func isPartial(t *common.File) bool { return strings.HasPrefix(path.Base(t.Name), "_") }

// chartsIn identifies a chart and its subcharts by their paths and by the addresses of their templates.
func chartsIn(ch *chart.Chart) string {
	id := fmt.Sprintf("%q %p ", ch.ChartFullPath(), ch.Templates)
	for _, sub := range ch.Dependencies() {
		id += chartsIn(sub)
	}
	return id
}

// mapTemplates replaces the templates of ch and its subcharts, and drops those for which f returns nil.
func mapTemplates(ch *chart.Chart, f func(*common.File) *common.File) *chart.Chart {
	templates := ch.Templates
	ch.Templates = nil
	for _, t := range templates {
		if t = f(t); t != nil {
			ch.Templates = append(ch.Templates, t)
		}
	}
	for _, sub := range ch.Dependencies() {
		mapTemplates(sub, f)
	}
	return ch
}
