package commands

import (
	"bufio"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/yaml"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/app/sandbox"
	"windvane.dev/windvane/internal/app/sandbox/simulate"
	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/inputs/source/sourcetest"
	"windvane.dev/windvane/internal/kube/shard"
	"windvane.dev/windvane/internal/store/ledger"
	"windvane.dev/windvane/test/harness"
)

// releaseFile writes a file with a Release, as [harness.H.NewRelease] makes it, and any more documents.
func releaseFile(h *harness.H, name, spec string, more ...string) string {
	text, err := yaml.Marshal(h.NewRelease(name, spec))
	h.Must(err)
	documents := strings.Join(append(more, string(text)), "\n---\n")
	return filepath.Join(h.Files(harness.Files{"release.yaml": documents}), "release.yaml")
}

func wantHistory(h *harness.H, name, want string) {
	h.T.Helper()
	if got := h.History(name).String(); got != want {
		h.T.Errorf("the history of %s is %q, want %q", name, got, want)
	}
}

// asTenant returns the flags of a user whose rights end at the test's namespace.
func asTenant(h *harness.H) []string {
	config, err := h.Cluster.ConfigFor(h.ServiceAccount("tenant", harness.Rule("*", "*")))
	h.Must(err)
	text, err := sandbox.Kubeconfig(config)
	h.Must(err)
	path := filepath.Join(h.Files(harness.Files{"kubeconfig": string(text)}), "kubeconfig")
	return []string{"--kubeconfig", path, "-n", h.Namespace}
}

const dataClaim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`

func TestApplyAndDeleteGoInOrderWithNoCRDs(t *testing.T) {
	h := harness.Bare(t)
	h.Publish("db", "1.0.0", harness.Templates(harness.ConfigMap("db", "up"), dataClaim))
	h.Publish("app", "1.0.0", harness.Templates(harness.ConfigMap("app", "{{ .Values.password }} {{ .Values.db }}")))
	db := releaseFile(h, "db",
		`{wait: false, outputs: {host: "objects.filter(o, o.kind == 'ConfigMap')[0].data.value"}}`)
	app := releaseFile(h, "app",
		"valuesFrom: [{kind: Secret, name: login}, {kind: Release, name: db, key: host, path: db}]",
		"{apiVersion: v1, kind: Secret, metadata: {name: login}, "+
			"stringData: {values.yaml: 'password: hunter2hunter2'}}")
	configMaps := h.Track("ConfigMap")

	wantFailure(h, "which is not in the files", "apply", "-f", app)
	h.Contains(h.Windvane("apply", "-f", app, "-f", db), "app: Ready: app 1.0.0 is deployed as revision 1")
	h.WantField("ConfigMap", "app", "data.value", "hunter2hunter2 up")
	if created := configMaps.Created(); slices.Index(created, "db") > slices.Index(created, "app") {
		t.Errorf("created in the order %v", created)
	}
	if h.Get("Secret", "login") != nil {
		t.Error("a Secret of the files was written")
	}
	h.Delete("ConfigMap", "db")
	h.Windvane("apply", "-f", app, "-f", db)
	h.WantField("ConfigMap", "db", "data.value", "up")
	wantHistory(h, "app", "1 deployed")
	wantFailure(h, "cannot change", "apply", "-f", releaseFile(h, "db", "releaseName: other"))

	broken := releaseFile(h, "db", "source: {helm: {version: 9.x}}")
	out, err := h.Try("windvane", "apply", "-f", app, "-f", broken)
	h.Contains(fmt.Sprint(out, err), "app: Skipped", "db: Failed", "2 of 2 releases did not succeed", "exit status 1")

	out = h.Windvane("delete", "-f", db, "-f", app)
	h.Contains(out, "kept PersistentVolumeClaim/data")
	if app, db := strings.Index(out, "app: Deleted"), strings.Index(out, "db: Deleted"); app < 0 || app > db {
		t.Errorf("deleted in another order:\n%s", out)
	}
	wantHistory(h, "db", "")
	h.Contains(h.Windvane("delete", "-f", db), "nothing was uninstalled")

	local := h.Files(harness.Chart("app", "2.0.0", harness.Templates(harness.ConfigMap("app", "{{ .Values.tag }}"))))
	h.Windvane("apply", "-f", releaseFile(h, "app", "values: {tag: old}"), "--chart", local, "--set", "tag=20300102")
	h.WantField("ConfigMap", "app", "data.value", "20300102")
}

func TestApplyWaitsForAnOutputThatComesLate(t *testing.T) {
	h := harness.Bare(t)
	h.Publish("db", "1.0.0", harness.Templates(harness.ConfigMap("db", "up")))
	h.Publish("app", "1.0.0", harness.Templates(harness.ConfigMap("app", "{{ .Values.db }}")))
	db := releaseFile(h, "db", `outputs: {host: "objects[0].data.host"}`)
	app := releaseFile(h, "app", "valuesFrom: [{kind: Release, name: db, key: host, path: db}]")
	apply := h.Command(t.Context(), "windvane", "apply", "-f", app, "-f", db)
	out, err := apply.StdoutPipe()
	h.Must(err)
	h.Must(apply.Start())
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if t.Log(lines.Text()); strings.Contains(lines.Text(), "db: Ready") {
			h.Patch("ConfigMap", "db", "data: {host: late}", "balancer")
		}
	}
	h.Must(apply.Wait())
	h.WantField("ConfigMap", "app", "data.value", "late")
}

func TestReleasesThatWaitHoldUpNoOthersInApply(t *testing.T) {
	h := harness.Bare(t)
	h.Publish("app", "1.0.0", harness.Templates(harness.ConfigMap("{{ .Release.Name }}", "up")))
	const count = 33 // One more than are worked on at a time.
	args := []string{"apply", "--timeout", "2m"}
	for i := range count {
		args = append(args, "-f", releaseFile(h, fmt.Sprint("app-", i),
			"{source: {helm: {chart: app}}, dependsOn: [{apiVersion: v1, kind: ConfigMap, name: gate}]}"))
	}
	apply := h.Command(t.Context(), "windvane", args...)
	out, err := apply.StdoutPipe()
	h.Must(err)
	h.Must(apply.Start())
	for lines, waiting := bufio.NewScanner(out), 0; lines.Scan(); {
		if t.Log(lines.Text()); strings.Contains(lines.Text(), "gate does not exist") {
			if waiting++; waiting == count {
				h.Apply(harness.ConfigMap("gate", "open"))
			}
		}
	}
	h.Must(apply.Wait())
}

func TestApplyKeepsTheOrderOfACommitThatComesMidway(t *testing.T) {
	h := harness.Bare(t)
	repo := sourcetest.NewGitServer(t).Repo("fleet")
	repo.Commit(harness.Files{
		"infra/a.yaml": harness.Job("setup", "sandbox/hang"), "apps/a.yaml": harness.ConfigMap("app", "one"),
	})
	source := "source: {interval: 1h, git: {url: '" + repo.URL + "', path: %s}}"
	apply := h.Command(t.Context(), "windvane", "apply",
		"-f", releaseFile(h, "infra", fmt.Sprintf(source, "infra")),
		"-f", releaseFile(h, "apps", fmt.Sprintf("{"+source+", dependsOn: [{name: infra}]}", "apps")))
	h.Must(apply.Start())
	h.AwaitObject("Job", "setup")
	repo.Commit(harness.Files{
		"infra/b.yaml": harness.ConfigMap("b", "two"), "apps/a.yaml": harness.ConfigMap("app", "two"),
	})
	h.Act("job-name=setup", simulate.OK)
	h.Must(apply.Wait())
	h.WantField("ConfigMap", "b", "data.value", "two")
	h.WantField("ConfigMap", "app", "data.value", "two")
}

func TestAnInterruptedApplyResumesAndTwoTakeTurns(t *testing.T) {
	h := harness.Bare(t)
	h.Publish("shop", "1.0.0", harness.Templates(
		harness.HookJob("migrate", "pre-install,pre-upgrade", "sandbox/hang"), harness.ConfigMap("shop", "up")))
	apply := append([]string{"apply", "-f", releaseFile(h, "shop", "")}, asTenant(h)...)
	jobs := h.Track("Job")

	killed := h.Command(t.Context(), "windvane", apply...)
	h.Must(killed.Start())
	h.AwaitObject("Job", "migrate")
	wantFailure(h, "holds the lock", append(apply, "--timeout", "3s")...)
	h.Must(killed.Process.Kill())
	_ = killed.Wait() // It reports the signal.
	// This spares the wait for the lock to expire.
	h.Kubectl("delete", "secrets", "--field-selector", "type=windvane.dev/lock")

	first, second := h.Command(t.Context(), "windvane", apply...), h.Command(t.Context(), "windvane", apply...)
	h.Must(first.Start())
	h.Must(second.Start())
	h.Act("job-name=migrate", simulate.OK)
	h.Must(first.Wait())
	h.Must(second.Wait())
	wantHistory(h, "shop", "1 deployed")
	if runs := len(jobs.UIDs("migrate")); runs != 1 {
		t.Errorf("the hook ran %d times", runs)
	}
}

func TestApplyEndsAFailureAsTheReleaseSays(t *testing.T) {
	h := harness.Bare(t)
	h.Publish("shop", "1.0.0", harness.Templates(
		harness.HookJob("migrate", "post-upgrade", "sandbox/exit-1"), harness.ConfigMap("shop", "{{ .Values.v }}")))
	file, jobs := releaseFile(h, "shop", "onFailure: Rollback"), h.Track("Job")
	h.Windvane("apply", "-f", file, "--set", "v=1")
	for _, more := range [][]string{nil, nil, {"--retry"}} {
		wantFailure(h, "rolled back to revision", append([]string{"apply", "-f", file, "--set", "v=2"}, more...)...)
	}
	h.WantField("ConfigMap", "shop", "data.value", "1")
	if runs := len(jobs.UIDs("migrate")); runs != 2 {
		t.Errorf("the hook ran %d times, want once and once for --retry", runs)
	}
}

func TestAnOperatorTakesOverFromApply(t *testing.T) {
	for name, flags := range map[string]func(*harness.H) []string{
		"its ledger": func(h *harness.H) []string { return []string{"--system-namespace", h.Operator.SystemNamespace} },
		"no ledger":  asTenant,
	} {
		t.Run(name, func(t *testing.T) {
			h := harness.New(t)
			h.Publish("shop", "1.0.0", harness.Templates(harness.ConfigMap("shop", "{{ randAlpha 8 }}")))
			args := append([]string{"-f", releaseFile(h, "shop", "")}, flags(h)...)
			h.Windvane(append([]string{"apply"}, args...)...)
			before := h.Field("ConfigMap", "shop", "data.value")

			h.Release("shop", "").AwaitReady(1)
			h.WantField("ConfigMap", "shop", "data.value", before)
			wantFailure(h, "an operator has this release", append([]string{"apply"}, args...)...)
			wantFailure(h, "an operator has this release", append([]string{"delete"}, args...)...)
		})
	}
}

func TestATenantDoesNotApplyOverAnOperatorThatItCannotSee(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", harness.Templates(harness.ConfigMap("shop", "up")))
	h.Sibling().Release("shop", "targetNamespace: "+h.Namespace).AwaitReady(1)
	apply := []string{"apply", "-f", releaseFile(h, "shop", "")}
	wantFailure(h, "an operator may have", append(apply, asTenant(h)...)...)
}

func TestApplyLeavesTheReleaseOfAnotherKindOfOwner(t *testing.T) {
	h := harness.Bare(t)
	secrets := corev1.NewForConfigOrDie(h.Cluster.Config()).Secrets(h.Namespace)
	store, err := ledger.Load(t.Context(), secrets, shard.Shard{})
	h.Must(err)
	id := core.Identity{Name: "shop", Namespace: h.Namespace, StorageNamespace: h.Namespace}
	program := core.Owner{Group: core.KindProgram.Group, Kind: core.KindProgram.Kind, Name: "theirs"}
	entry, err := store.For(t.Context(), core.ClusterID{}, id, program)
	h.Must(err)
	h.Must(entry.Save(t.Context(), false))
	wantFailure(h, "belongs to GoProgram theirs", "delete", "-f", releaseFile(h, "shop", ""))
}

func TestDeleteLeavesAReleaseThatMayOnlyHaveTheSameName(t *testing.T) {
	h := harness.Bare(t)
	h.Helm("install", "shop", h.Files(harness.Chart("other", "1.0.0", harness.Templates(harness.ConfigMap("a", "b")))))
	file := filepath.Join(h.Files(harness.Files{"release.yaml": fmt.Sprintf(
		"{apiVersion: %s, kind: Release, metadata: {name: shop, namespace: %s}, spec: {source: {configMap: {name: shop}}}}",
		v1.GroupVersion, h.Namespace)}), "release.yaml")
	wantFailure(h, "may only have the same name", "delete", "-f", file)
	wantHistory(h, "shop", "1 deployed")
}
