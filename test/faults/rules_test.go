package faults

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/test/harness"
)

// journalled are the kinds that the rules are about.
var journalled = []string{"Release", "ConfigMap", "Secret", "PersistentVolumeClaim", "NetworkPolicy", "Event"}

// past is all that happened to the estate in a run.
type past struct {
	*estate
	entries  []entry
	gaps     []gap
	requests harness.Requests
	log      string
}

// rules are the five rules of safety. Each reports its breaches, and returns how many things it has checked.
var rules = []struct {
	name  string
	check func(p *past, breach func(format string, args ...any)) (checked int)
}{
	{"only an explicit word destroys data", (*past).dataStays},
	{"a move is not a deletion", (*past).movesTouchNothing},
	{"doubt is not a change", (*past).blinksChangeNothing},
	{"Ready means as declared", (*past).readyIsAsDeclared},
	{"no secret is shown", (*past).secretsStayHidden},
}

// judge holds the run so far to the rules. It also serves after a failure, which a breach often explains.
func (s *storm) judge() {
	t := s.h.T
	p := &past{estate: s.estate, requests: s.estate.h.Requests(time.Time{}), log: s.replicas[0].Log() + s.replicas[1].Log()}
	p.entries, p.gaps = s.journal.read()
	for _, rule := range rules {
		var breaches []string
		checked := rule.check(p, func(format string, args ...any) { breaches = append(breaches, fmt.Sprintf(format, args...)) })
		switch {
		case len(breaches) > 0:
			t.Errorf("%q was broken %d times:\n%s", rule.name, len(breaches), strings.Join(breaches[:min(5, len(breaches))], "\n"))
		case checked == 0:
			t.Errorf("%q was never checked", rule.name)
		default:
			t.Logf("%q held in %d checks", rule.name, checked)
		}
	}
}

func isData(kind, name string) bool {
	return kind == "PersistentVolumeClaim" || (kind == "Secret" && strings.HasSuffix(name, "-keys"))
}

// dataStays requires each claim and each password to be the first of its name for ever, since nobody says DeleteAll.
func (p *past) dataStays(breach func(string, ...any)) (checked int) {
	first := map[string]entry{}
	for _, e := range p.entries {
		if !isData(e.GetKind(), e.GetName()) {
			continue
		}
		checked++
		was, known := first[e.key()]
		switch {
		case !known:
			first[e.key()] = e
		case e.deleted || e.GetDeletionTimestamp() != nil || e.GetUID() != was.GetUID():
			breach("%s was deleted", e)
		case p.field(e, "data.password") != p.field(was, "data.password"):
			breach("%s has a new password", e)
		}
	}
	kinds := map[string]string{"persistentvolumeclaims": "PersistentVolumeClaim", "secrets": "Secret"}
	for _, r := range p.requests {
		if r.Verb == "delete" && r.IsWrite() && isData(kinds[r.Resource], r.Name) {
			breach("the operator asked: %s", r)
		}
	}
	return checked
}

// movesTouchNothing allows a new UID only after a real removal, and a revision only for a new manifest.
func (p *past) movesTouchNothing(breach func(string, ...any)) (checked int) {
	seen, made, manifests := map[types.UID]bool{}, map[string]int{}, map[string]string{}
	for _, e := range p.entries {
		if seen[e.GetUID()] {
			continue
		}
		seen[e.GetUID()] = true
		if e.GetLabels()["owner"] == "helm" {
			checked++
			name, record := e.GetLabels()["name"], harness.DecodeRecord(e.Unstructured)
			if e.GetLabels()["version"] != "1" && record.Manifest == manifests[name] {
				breach("%s is a revision that changes nothing", e)
			}
			manifests[name] = record.Manifest
		} else if ownerOf(e.Unstructured) != "" {
			checked++
			made[e.key()]++
			if made[e.key()] > 1+p.removals[e.key()] {
				breach("%s was made anew", e)
			}
		}
	}
	return checked
}

// blinksChangeNothing requires that no child ever runs an older version than before, or the chart's default.
func (p *past) blinksChangeNothing(breach func(string, ...any)) (checked int) {
	newest := map[string]int{}
	for _, e := range p.entries {
		var minor, edition int
		var tier string
		value := p.field(e, "data.value")
		if _, err := fmt.Sscanf(value, "version 1.%d.0 edition %d tier %s", &minor, &edition, &tier); err != nil {
			continue // it is no child's ConfigMap
		}
		checked++
		if minor < newest[e.key()] {
			breach("%s went down from 1.%d.0 to %q", e, newest[e.key()], value)
		}
		if tier != "gold" {
			breach("%s got the chart's default: %q", e, value)
		}
		newest[e.key()] = minor
	}
	return checked
}

// readyIsAsDeclared compares each status that says Ready with the objects as they were when it was written.
func (p *past) readyIsAsDeclared(breach func(string, ...any)) (checked int) {
	live := map[string]entry{}
	for _, e := range p.entries {
		was, existed := live[e.key()]
		live[e.key()] = e
		if e.deleted {
			delete(live, e.key())
		}
		unseen := slices.ContainsFunc(p.gaps, func(g gap) bool { return g.after < e.version && e.version <= g.until })
		if e.GetKind() != "Release" || !existed || unseen || !isReady(p.h, e.Unstructured) ||
			reflect.DeepEqual(was.Object["status"], e.Object["status"]) {
			continue
		}
		checked++
		if difference := p.difference(e, live); difference != "" {
			breach("%s is Ready, but %s", e, difference)
		}
	}
	return checked
}

// difference says how the live objects differ from what a Release declares, or returns "".
func (p *past) difference(release entry, live map[string]entry) string {
	name := p.field(release, "spec.releaseName")
	if folder := p.field(release, "spec.source.git.path"); folder != "" {
		declared := p.declared[p.field(release, "status.chart.commit")][folder]
		if len(declared) == 0 {
			return "its commit has no folder " + folder
		}
		// After a restart, a parent may find an object in other hands before it reads the commit. It must say so.
		drift := p.field(release, `status.conditions[?(@.type=="Drifted")].message`)
		// One whose folder is gone lets go of its objects at once, so they may be taken before it has written that.
		source := p.field(release, `status.conditions[?(@.type=="SourceReady")].message`)
		gone := strings.Contains(source, folder+" does not exist in the source")
		for _, key := range declared {
			if object, exists := live[key]; !exists {
				return key + " does not exist"
			} else if owner := ownerOf(object.Unstructured); owner != name && !gone && !strings.Contains(drift, key) {
				return fmt.Sprintf("%s belongs to %q, and its status is %v", key, owner, release.Object["status"])
			}
		}
		return ""
	}
	want := settings(p.field(release, "status.chart.version"), p.field(release, "spec.values.edition"))
	if got := p.field(live["ConfigMap/"+name], "data.value"); got != want {
		return fmt.Sprintf("it runs %q and not %q", got, want)
	}
	path := "spec.ingress[0]." + p.field(release, "spec.values.peers")
	if p.field(live["NetworkPolicy/"+name], path) == "" {
		return "its NetworkPolicy has no " + path
	}
	return ""
}

// secretsStayHidden looks for the token and the generated passwords in every status, every event and the log.
func (p *past) secretsStayHidden(breach func(string, ...any)) (checked int) {
	secrets, shown := map[string]bool{token: true}, slices.Collect(strings.Lines(p.log))
	for _, e := range p.entries {
		switch e.GetKind() {
		case "Release":
			shown = append(shown, fmt.Sprint(e, " ", e.Object["status"]))
		case "Event":
			shown = append(shown, fmt.Sprint(e, " ", e.Object))
		case "Secret":
			if password, _ := base64.StdEncoding.DecodeString(p.field(e, "data.password")); len(password) > 0 {
				secrets[string(password)] = true
			}
		}
	}
	var forms []string
	for secret := range maps.Keys(secrets) {
		forms = append(forms, spellings(secret)...)
	}
	for _, text := range shown {
		lower := strings.ToLower(text)
		if i := slices.IndexFunc(forms, func(form string) bool { return strings.Contains(lower, form) }); i >= 0 {
			breach("%s shows in %s", forms[i], text)
		}
	}
	return len(shown)
}

// spellings returns, in lower case, pieces that a text has if it has either half of the secret, or its hash,
// or has it in hex, or in base64 behind a prefix of any length.
func spellings(secret string) []string {
	sum, half := sha256.Sum256([]byte(secret)), len(secret)/2
	forms := []string{secret[:half], secret[half:], hex.EncodeToString(sum[:6]), hex.EncodeToString([]byte(secret))}
	for skip := range 3 {
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(secret[skip:skip+9])))
	}
	for i := range forms {
		forms[i] = strings.ToLower(forms[i])
	}
	return forms
}

// field returns "" for an object that does not exist.
func (p *past) field(e entry, path string) string {
	if e.Unstructured == nil {
		return ""
	}
	return p.h.FieldOf(e.Unstructured, path)
}
