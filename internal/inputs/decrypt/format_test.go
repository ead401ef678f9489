package decrypt

import (
	"testing"

	"go.yaml.in/yaml/v3"
)

func FuzzAnOrdinaryStringIsWrittenAsTheEncoderWritesIt(f *testing.F) {
	for _, text := range []string{"name", "No", "nULL", "e5", "a:", "a#b", "a:b", `a"'\`, "ENC[a,b:c+/==]", "NaN", "x{y}"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !isOrdinary(text) {
			return
		}
		pair := &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{stringNode(text), stringNode(text)}}
		got, _ := writeYAML([]*yaml.Node{pair})
		if want, _ := yaml.Marshal(map[string]string{text: text}); string(got) != string(want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
