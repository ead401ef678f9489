package main

import (
	"fmt"
	"strings"
	"time"

	"windvane.dev/windvane/test/harness"
)

// The value "message" reaches only the first of the chart's ConfigMaps.
const manyConfigMaps = `{{ range $i := until %d }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-{{ $i }}
data:
  message: "{{ if eq $i 0 }}{{ $.Values.message }}{{ else }}always{{ end }}"
{{ end }}`

// manyObjects installs one release of very many objects, changes one of them, and deletes the release.
func manyObjects(r *rig) {
	bare := r.floorClient()
	for _, count := range []int{300, 3000} {
		name := fmt.Sprint("many-", count)
		r.repo.Publish(harness.Chart(name, "1.0.0", harness.Values(defaultValues),
			harness.Templates(fmt.Sprintf(manyConfigMaps, count))))
		r.settleCluster()
		began := time.Now()
		r.each(numbered("bare-"+name, count), func(_ int, name string) error {
			return applyText(r, bare, strings.NewReplacer("{{ .Release.Name }}", name, "{{ .Values.message }}", "always").
				Replace(templates[1]))
		})
		least := time.Since(began)
		install, upgrade := r.rollOutSmall([]string{name}, name)
		uninstall := r.phase("delete", func() { r.kubectl("delete", "release", name, "--namespace", namespace) })
		cost := func(p phase) string {
			return fmt.Sprintf("%.2f s, %d requests, %s", p.wall.Seconds(), len(p.requests), p.memory)
		}
		report(fmt.Sprintf("One release of %d objects: the floor", count), fmt.Sprintf("%.2f s", least.Seconds()), "none")
		report("Install it", cost(install), "8 s for 3,000")
		report("Change one object", cost(upgrade), "0.3 s")
		report("Uninstall it", cost(uninstall), "none")
	}
}
