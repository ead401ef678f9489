package e2e

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// printed returns all that a command prints, whatever its exit code.
func printed(h *harness.H, args ...string) string {
	out, err := h.Try("windvane", args...)
	return fmt.Sprint(out, err)
}

func wantNoneOf(h *harness.H, text string, secrets ...string) {
	h.T.Helper()
	for _, secret := range secrets {
		if strings.Contains(text, secret) {
			h.T.Errorf("%s shows in:\n%s", secret, text)
		}
	}
}

func TestErrorsQuoteNoPieceOrFormOfASecret(t *testing.T) {
	const (
		piece    = "Kx8vQ2"
		settings = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata:\n  login: "
		unquoted = settings + "{{ .Values.password }}"
		labelled = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: shown, labels: {a: '%s'}}"
	)
	h := harness.New(t)
	cases := []struct {
		name, password, template, reason string
		parts                            []string
	}{
		{"alias", "*" + piece, unquoted, "RenderFailed", []string{"objects.yaml", "line", "quote a value that begins with *", "the key login"}},
		{"braces", "{{" + piece + "}}", unquoted, "RenderFailed", []string{"objects.yaml", "line", "begins with {{", "the key login"}},
		{"tag", "!!int " + piece, unquoted, "RenderFailed", []string{"objects.yaml", "line", "does not fit its tag", "the key login"}},
		{"tpl", "a{{" + piece + "}}b", settings + "{{ tpl .Values.password . }}", "RenderFailed", []string{"objects.yaml:", "not defined"}},
		{"cut", piece + "-rest", `{{ fail (printf "weak: %s" (trunc 6 .Values.password)) }}`, "RenderFailed", []string{"weak: [redacted]"}},
		{
			"label", piece + "-rest", fmt.Sprintf(labelled, "{{ trunc 6 .Values.password }}!"),
			"Refused", []string{"ConfigMap/shown", "metadata.labels", `Invalid value: "[redacted]"`},
		},
		{
			"short", "k!", fmt.Sprintf(labelled, "{{ .Values.password }}"),
			"Refused", []string{"ConfigMap/shown", "metadata.labels", `Invalid value: "[redacted]"`},
		},
	}
	for _, c := range cases {
		valuesSecret(h, c.name, map[string]string{"password": c.password})
		h.Publish(c.name, "1.0.0", harness.Templates(c.template))
		h.Release(c.name, "valuesFrom: [{kind: Secret, name: "+c.name+", key: password, path: password}]")
	}
	for _, c := range cases {
		r := h.Existing(c.name)
		r.AwaitEvent(v1.EventSyncFailed, r.AwaitReason(c.reason, c.parts...))
	}
	wantNoLeak(h, piece)
	wantNoneOf(h, printed(h, "diff", "alias")+printed(h, "diff", "label"), piece)
}

func TestTheKeysOfASecretsMapsAreNotShown(t *testing.T) {
	const first, second = "aliceKq3", "bobWz7"
	h := harness.New(t)
	h.Publish("shop", "1.0.0", harness.Values("{users: {}, auth: {password: null}}"),
		harness.Templates("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: users}\ndata: {{ toJson .Values.users }}"))
	valuesSecret(h, "db", map[string]string{"values.yaml": "{users: {" + first + ": a}, auth: {password: one}}"})
	r := h.Release("shop", "valuesFrom: [{kind: Secret, name: db}]")
	r.AwaitReady(1)
	valuesSecret(h, "db", map[string]string{"values.yaml": "{users: {" + second + ": b}, auth: {password: two, " + second + "Version: 1.10}}"})
	r.AwaitReady(2)
	r.AwaitEvent(v1.EventSynced, "values changed: auth.[redacted], auth.password, users.[redacted]")
	r.AwaitEvent(v1.EventAmbiguousInput, "Secret db, key values.yaml, line 1")

	r.Patch("drift: {mode: Report}")
	r.Sync()
	h.Patch("ConfigMap", "users", "data: {"+second+": edited}", "kubectl-edit")
	r.AwaitCondition(v1.ConditionDrifted, "True", "ConfigMap/users: /data/[redacted] changed")
	r.Sync() // A later pass reads no record.
	wantNoLeak(h, first, second)
	history := h.Windvane("history", "shop", "-o", "yaml")
	h.Contains(history, "password: '[redacted]'")
	wantNoneOf(h, history+h.Helm("history", "shop")+printed(h, "diff", "shop")+printed(h, "diff", "shop", "--from", "1"), first, second)
	for _, record := range h.List("Secret", "owner=helm") {
		wantNoneOf(h, fmt.Sprint(record.Object["metadata"]), first, second)
	}
}

func TestFieldsThatDependOnASecretAreMaskedInEveryDiff(t *testing.T) {
	h := harness.New(t)
	chart := harness.Templates(`
		apiVersion: v1
		kind: ConfigMap
		metadata: {name: settings}
		data:
		  login: {{ printf "root:%s" .Values.password | b64enc }}
		  sum: {{ sha256sum .Values.password | quote }}
		  pin: pin{{ .Values.pin }}
		  token: {{ (lookup "v1" "Secret" .Release.Namespace "db").data.token | b64dec | upper }}
		  colour: {{ .Values.colour }}`)
	h.Publish("shop", "1.0.0", chart)
	secrets := []string{"hotfix"}
	rotate := func(n string) {
		valuesSecret(h, "db", map[string]string{"values.yaml": "{password: pass-" + n + ", pin: q" + n + "}", "token": "token-" + n})
		secrets = append(secrets, encoded("root:pass-"+n), fmt.Sprintf("%x", sha256.Sum256([]byte("pass-"+n))), "q"+n, "TOKEN-"+n)
	}
	want := func(part string, args ...string) {
		t.Helper()
		out := printed(h, args...)
		h.Contains(out, part)
		wantNoneOf(h, strings.ReplaceAll(out, h.Namespace, ""), secrets...)
	}
	rotate("1")
	r := h.Release("shop", "{valuesFrom: [{kind: Secret, name: db}], values: {colour: green}, drift: {mode: Report}}")
	r.AwaitReady(1)
	rotate("2")
	r.AwaitReady(2)
	h.WantField("ConfigMap", "settings", "data.login", encoded("root:pass-2"))
	want("/data/login", "diff", "shop", "--from", "1", "-o", "markdown")
	want("colour: green", "history", "shop", "-o", "yaml")

	h.Patch("ConfigMap", "settings", "data: {login: hotfix, colour: red}", "kubectl-edit")
	want("-   red", "diff", "shop", "-o", "markdown")

	r.Patch("{approval: Manual, values: {colour: blue}}")
	r.AwaitReason("AwaitingApproval")
	rotate("3")
	want("+   blue", "diff", "shop", "-o", "markdown")

	// The helm CLI rewrites the record of revision 2, and writes one that never said what is secret.
	r.Patch("suspend: true")
	r.AwaitCondition(v1.ConditionSuspended, "True")
	h.Helm("rollback", "shop", "1")
	want("/data/token", "diff", "shop", "--from", "2", "--to", "3")
	want("revision: 3", "history", "shop", "-o", "yaml")
}

func TestWhatAPodRepeatsOfATransformedSecretIsMasked(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", harness.Templates(harness.Deployment("web", "sandbox/pull-error:{{ upper .Values.tag }}")))
	valuesSecret(h, "db", map[string]string{"values.yaml": "tag: nb4x7w"})
	r := h.Release("shop", "valuesFrom: [{kind: Secret, name: db}]")
	r.AwaitReason("Unhealthy", "Deployment/web", "ImagePullBackOff", "[redacted]")
	status := printed(h, "status", "shop")
	h.Contains(status, "Deployment/web")
	wantNoneOf(h, status+fmt.Sprint(r.Get().Status)+r.Events().String()+h.Operator.Log(), "NB4X7W")
}

func TestASecretThatIsACommonWordCannotUndoGivingUp(t *testing.T) {
	h := harness.New(t, harness.Private())
	h.Publish("shop", "1.0.0", harness.Templates(harness.ConfigMap("a", "b"), harness.HookJob("migrate", "post-install", "sandbox/exit-1")))
	valuesSecret(h, "db", map[string]string{"values.yaml": "{user: chart, password: again}"})
	r := h.Release("shop", "valuesFrom: [{kind: Secret, name: db}]")
	before := r.AwaitCondition(v1.ConditionStalled, "True", "Job/migrate", "change the chart or the values, or try again")

	h.Operator.Kill()
	system := h.In(h.Operator.SystemNamespace)
	system.Kubectl("delete", "secrets", "--selector", "windvane.dev/ledger")
	h.Operator.Start()
	h.Eventually("a new ledger that knows the inputs", func() bool {
		ledgers := system.Kubectl("get", "secrets", "-o", `go-template={{range .items}}{{range .data}}{{base64decode .}}{{end}}{{end}}`)
		return strings.Contains(ledgers, `"attempted"`)
	})
	wantEqual(t, "history", r.History().String(), "1 failed")
	wantEqual(t, "message", r.Condition(v1.ConditionStalled).Message, before)
}
