package chartapi

import (
	"strings"
	"testing"
)

func TestReplaceSelf(t *testing.T) {
	for rule, want := range map[string]string{
		`self.a.b <= self.c`:                   `<a b>.a.b <= <c>.c`,
		`has(self.a) && self.a.startsWith("")`: `has(<a>.a) && <a>.a.startsWith("")`,
		`self['a-b'].?c.orValue(1) > 0`:        `<a-b c>['a-b'].?c.orValue(1) > 0`,
		`size(self) > 0 && self[key]`:          `size(<>) > 0 && <>[key]`,
		`self.a.self == 'self.b' // self.c`:    `<a self>.a.self == 'self.b' // self.c`,
		`myself == "\"self" || self.a[0].b`:    `myself == "\"self" || <a>.a[0].b`,
	} {
		if got := replaceSelf(rule, func(keys []string) string { return "<" + strings.Join(keys, " ") + ">" }); got != want {
			t.Errorf("%s: got %s, want %s", rule, got, want)
		}
	}
}
