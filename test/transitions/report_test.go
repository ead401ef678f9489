package transitions

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// known are the disagreements that docs/testing.md lists. A pattern is for one difference, after its kind.
var known = []struct{ name, pattern string }{
	{"an empty map or list is absent, or the reverse",
		` is absent, not (\{\}|\[\]|\{"rules":null\})$|^Widget /spec/(tags|parts) is \[\], not absent$`},
	{"rollingUpdate is absent or holds only defaults",
		`/updateStrategy/rollingUpdate is (absent|\{"partition":0\}|\{"maxSurge":0,"maxUnavailable":1\}), not (absent|\{"partition":0\})$`},
	{"a null in a map is dropped", `^LimitRange .*, not "0"$|, not \{"(cpu|pods)":"0?"\}$|^VolumeAttributesClass .* at least one key`},
	{"an account's secret without a name is dropped", `^ServiceAccount /secrets is .*, not \[.*\{\}`},
	{"an aggregated role's rules are left to Kubernetes", `^ClusterRole /rules is null`},
	{"a Job's empty selector or failure policy counts as a change", `^Job Job/\w+: spec.(selector|podFailurePolicy) cannot change`},
}

// outcome says how a transition ended, and whether that is as it should be or as is known.
func (r *result) outcome() (string, bool) {
	switch {
	case r.want != "":
		return string(r.verdict), r.verdict == r.want
	case r.verdict == same, (r.verdict == immutable || r.verdict == refused) && !r.helmSame:
		return string(r.verdict), true // a refusal is right if the change cannot be made in place
	case r.verdict == installDiffers && strings.HasSuffix(r.name, " with a duplicate") && strings.HasPrefix(r.detail, "/"):
		return "known: duplicates are merged", true
	}
	differences := []string{r.detail}
	if strings.HasPrefix(r.detail, "/") {
		differences = strings.Split(r.detail, "; ")
	}
	for _, k := range known {
		pattern := regexp.MustCompile(k.pattern)
		if !slices.ContainsFunc(differences, func(d string) bool { return !pattern.MatchString(r.b.GetKind() + " " + d) }) {
			return "known: " + k.name, true
		}
	}
	return string(r.verdict), false
}

// report logs the counts, and fails on a disagreement that is not known.
func report(t *testing.T, results []*result) {
	counts := map[string]int{}
	for _, r := range results {
		outcome, expected := r.outcome()
		text := fmt.Sprintf("%s\n\t%s %s: %s (helm ends as a new install: %t)", r.name, r.b.GetKind(), outcome, r.detail, r.helmSame)
		if !expected {
			t.Error(text)
		} else if r.verdict != same {
			t.Log(text)
		}
		counts["all"]++
		counts["from "+r.origin]++
		counts[fmt.Sprintf("from %s: %s", r.origin, outcome)]++
		counts["Windvane: "+outcome]++
		if r.helmRan {
			counts[fmt.Sprintf("helm ends as a new install: %t, where Windvane: %s", r.helmSame, outcome)]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%6d %s", counts[name], name)
	}
}
