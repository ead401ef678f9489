package cli

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The manual's sections are headed by a command's name, and name each of its flags.
func TestHelpAgreesWithTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	sections := map[string]string{}
	for section := range strings.SplitSeq(string(manual), "\n## ") {
		name, text, _ := strings.Cut(section, "\n")
		sections[name] = text
	}
	for _, cmd := range newRoot().Commands() {
		if !strings.Contains(cmd.Example, "windvane "+cmd.Name()) {
			t.Errorf("%s has no example", cmd.Name())
		}
		documented := flagsIn(sections[cmd.Name()], "(?m)^\\| `(?:-., )?(--[a-z-]+)")
		if diff := cmp.Diff(documented, flagsIn(cmd.LocalFlags().FlagUsages(), `(?m)^ +(?:-., )?(--\S+)`)); diff != "" {
			t.Errorf("flags of %s (-manual +help):\n%s", cmd.Name(), diff)
		}
	}
}

func flagsIn(text, pattern string) []string {
	var flags []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		flags = append(flags, match[1])
	}
	slices.Sort(flags)
	return flags
}
