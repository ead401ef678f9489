package main

import (
	"crypto/rand"
	"fmt"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

func repeated(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func configMaps(n, size int) harness.Files {
	const template = "{{ range %d }}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ $.Release.Name }}-{{ . }} }, data: {a: %s}}\n{{ end }}"
	return harness.Files{"templates/more.yaml": fmt.Sprintf(template, n, strings.Repeat("x", size))}
}

// dimensions make a chart whose size in one respect is a multiple of that of a large real chart.
var dimensions = []struct {
	usual string
	files func(times int) harness.Files
}{
	{"a download of 500 KiB", func(times int) harness.Files {
		data := make([]byte, times*500<<10)
		rand.Read(data)
		return harness.Files{"blob": string(data)}
	}},
	{"400 files of 10 KiB", func(times int) harness.Files {
		files := harness.Files{}
		for _, name := range numbered("files/file", times*400) {
			files[name] = strings.Repeat("x", 10<<10)
		}
		return files
	}},
	{"300 KiB of values", func(times int) harness.Files {
		return harness.Values(repeated(times*6000, "key%06d: {enabled: true, name: a-short-text-here}\n"))
	}},
	{"1,000 values, 9 deep", func(times int) harness.Files {
		return harness.Values(repeated(1000, "key%d: "+strings.Repeat("{a: ", times*9-1)+"1"+strings.Repeat("}", times*9-1)+"\n"))
	}},
	{"300 aliases of 1 KiB", func(times int) harness.Files {
		return harness.Values("a: &a " + strings.Repeat("x", 1<<10) + "\n" + repeated(times*300, "key%d: *a\n"))
	}},
	{"2 MiB of output", func(times int) harness.Files { return configMaps(times*4, 500<<10) }},
	{"100 objects", func(times int) harness.Files { return configMaps(times*100, 100) }},
}

// sizes installs each input in a new process, at its usual size and at ten times that, and then what has no end.
func sizes(r *rig) {
	alone := func(name string, files harness.Files, ended func(*sighting) bool) phase {
		whole := harness.Chart(name, "1.0.0", harness.Templates(harness.ConfigMap(name, "x")))
		maps.Copy(whole, files)
		r.repo.Publish(whole)
		r.program.Stop()
		r.program.Start()
		r.settle()
		p := r.phase(name, func() {
			r.declare([]string{name}, order{chart: name})
			r.releases.await([]string{name}, ended)
		})
		r.kubectl("delete", "release", name, "--namespace", namespace)
		return p
	}
	cost := func(p phase) string { return fmt.Sprintf("%.2f s of CPU, %s", p.cpu.Seconds(), p.memory) }
	report("A release of one ConfigMap", cost(alone("least", nil, readyAt(1))), "none")
	for i, d := range dimensions {
		usual, tenfold := alone(fmt.Sprint("usual-", i), d.files(1), readyAt(1)), alone(fmt.Sprint("tenfold-", i), d.files(10), readyAt(1))
		report("With "+d.usual+", and with ten times that", cost(usual)+"; "+cost(tenfold), "ten times at most")
	}
	refused := func(release *sighting) bool {
		ready := meta.FindStatusCondition(release.Status.Conditions, v1.ConditionReady)
		return ready != nil && strings.Contains(ready.Message, "--limit")
	}
	for _, runaway := range []struct{ name, template string }{
		{"loops", "{{ range 1000000 }}{{ range 1000000 }}{{ end }}{{ end }}"},
		{"allocates", `{{ $l := list }}{{ range 1000000 }}{{ $l = append $l (repeat 1000000 "x") }}{{ end }}`},
	} {
		p := alone(runaway.name, harness.Files{"templates/more.yaml": runaway.template}, refused)
		report("A template that "+runaway.name+" without end is refused", fmt.Sprintf("%.1f s, %s", p.wall.Seconds(), p.memory), "30 s, and 512 MiB more")
	}
}
