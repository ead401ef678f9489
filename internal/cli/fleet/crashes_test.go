package fleet

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/internal/redact"
)

func TestNoPartOfASecretIsLeftWhereALogIsCut(t *testing.T) {
	const secret = "SECRET-0123456789"
	mask := redact.Masker([]string{secret})
	for name, c := range map[string]struct {
		log  string
		want []string
	}{
		"whole":         {"login " + secret + "\r\nbye", []string{"login [redacted]", "bye"}},
		"empty":         {"", nil},
		"a long line":   {strings.Repeat(".", longestLine-6) + secret, []string{strings.Repeat(".", longestLine-6) + "[redac…"}},
		"by the server": {"first\n" + strings.Repeat(".", mostLogBytes-12) + secret[:6], []string{"first"}},
	} {
		if got := lastLines(c.log, mask); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestEverySecretThatAPodIsGivenIsFound(t *testing.T) {
	var pod corev1.PodSpec
	if err := yaml.UnmarshalStrict([]byte(`
initContainers: [{name: init, env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: k}}}, {name: OPEN, value: x}]}]
containers: [{name: main, envFrom: [{secretRef: {name: b}}, {secretRef: {name: a}}, {configMapRef: {name: open}}]}]
volumes:
  - {name: c, secret: {secretName: c}}
  - {name: d, projected: {sources: [{secret: {name: d}}, {configMap: {name: open}}]}}`), &pod); err != nil {
		t.Fatal(err)
	}
	if got := secretNames(pod); !slices.Equal(got, []string{"a", "b", "c", "d"}) {
		t.Errorf("got %q", got)
	}
}
