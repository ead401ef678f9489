package fluxv2

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"windvane.dev/windvane/internal/inputs/source/sourcetest"
	"windvane.dev/windvane/test/harness"
)

func TestTheFluxCLISteersAKustomization(t *testing.T) {
	tr := newTree(t, harness.Files{
		"shop/web.yaml": harness.Deployment("web", "sandbox/ok"), "shop/old.yaml": harness.ConfigMap("old", "1"),
		"shop/settings.yaml": harness.ConfigMap("settings", "red") + "  dropped: soon\n",
	})
	tr.Flux("create", "kustomization", "shop", "--source", "GitRepository/tree", "--path", "./shop", "--prune", "--wait",
		"--target-namespace", tr.Namespace, "--interval", "1h")
	tr.Contains(tr.Flux("get", "kustomizations"), "shop", tr.revision[:18], "True", "Applied revision")
	tr.Contains(tr.Flux("tree", "kustomization", "shop"), "Deployment/"+tr.Namespace+"/web", "/settings")
	tr.Contains(tr.Flux("trace", "deployment/web"), "Kustomization:", "./shop", tr.revision, "GitRepository:")
	tr.WantField("Deployment", "web", "metadata.labels",
		`{"kustomize.toolkit.fluxcd.io/name":"shop","kustomize.toolkit.fluxcd.io/namespace":"`+tr.Namespace+`"}`)

	diff := []string{"diff", "kustomization", "shop", "--path", filepath.Join(tr.repo.Dir, "shop"), "--progress-bar=false"}
	if out := tr.Flux(diff...); strings.Contains(out, "drifted") {
		t.Errorf("flux diff finds a difference in what was just applied:\n%s", out)
	}
	tr.Flux("suspend", "kustomization", "shop")
	tr.commit(harness.Files{"shop/settings.yaml": harness.ConfigMap("settings", "blue")}, "shop/old.yaml")
	out, _ := tr.TryFlux(diff...) // It fails if there is a difference.
	tr.Contains(out, "/settings drifted", "blue", "dropped: soon", "/old deleted")
	tr.AwaitField(gitRepository, "tree", "status.artifact.revision", tr.revision)
	tr.reconcile("shop")
	tr.WantField("ConfigMap", "settings", "data.value", "red")

	tr.Flux("resume", "kustomization", "shop")
	tr.awaitApplied("shop")
	tr.WantField("ConfigMap", "settings", "data", `{"value":"blue"}`)
	tr.awaitInventory("shop", "settings__ConfigMap web_apps_Deployment")

	commit := tr.repo.Commit(harness.Files{"shop/settings.yaml": harness.ConfigMap("settings", "green")})
	tr.Contains(tr.Flux("reconcile", "kustomization", "shop", "--with-source"), "applied revision main@sha1:"+commit)
	tr.WantField("ConfigMap", "settings", "data.value", "green")

	tr.Kubectl("patch", "configmap", "settings", "-p", `{"data":{"value":"edited","added":"by hand"}}`)
	tr.AwaitField("ConfigMap", "settings", "data", `{"value":"green"}`)
	tr.Contains(tr.Windvane("get"), "kustomization/shop", "True", commit)
	tr.Contains(tr.Windvane("status", "kustomization/shop"), "Deployment/web")
	tr.Windvane("diff", "kustomization/shop") // It fails if there is a difference.

	tr.Flux("delete", "kustomization", "shop", "--silent")
	tr.AwaitGone(ksKind, "shop")
	tr.AwaitGone("Deployment", "web")
}

func TestAKustomizationBuildsAsFluxDoes(t *testing.T) {
	key := sourcetest.NewAgeKey(t)
	secret := "apiVersion: v1\nkind: Secret\nmetadata:\n  name: login\nstringData:\n  password: hunter2-${COLOUR}\n"
	tr := newTree(t, harness.Files{
		"shop/web.yaml":     harness.ScaledDeployment("web", "sandbox/old", `"${REPLICAS}"`),
		"shop/a/hook.yml":   harness.Annotated(harness.ConfigMap("hook", "${UNSET:=default} $${KEPT}"), "helm.sh/hook: pre-install"),
		"shop/exempt.yaml":  marked(harness.ConfigMap("exempt", "${COLOUR}"), "substitute: disabled"),
		"shop/skipped.json": "not read", "shop/notes.md": "not read",
		"shop/secret.yaml":          key.Encrypt("secret.yaml", secret, "--encrypted-regex", "^stringData$"),
		"shop/b/kustomization.yaml": "resources: [listed.yaml]",
		"shop/b/listed.yaml":        harness.ConfigMap("listed", "${COLOUR}"),
		"shop/b/unlisted.yaml":      harness.ConfigMap("unlisted", "1"),
		"extra/kustomization.yaml":  "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [extra.yaml]",
		"extra/extra.yaml":          harness.ConfigMap("extra", "1"),
		"own/kustomization.yaml":    "typo: dropped\nconfigMapGenerator: [{name: made, literals: [value=$$], options: {disableNameSuffixHash: true}}]",
	})
	tr.Secret("keys", key.Secret)
	tr.Secret("variables", map[string][]byte{"COLOUR": []byte("dark\nred\n"), "REPLICAS": []byte("1")})
	tr.kustomization("shop", `
		decryption: {provider: sops, secretRef: {name: keys}}
		postBuild: {substitute: {REPLICAS: "2"}, substituteFrom: [{kind: Secret, name: variables}, {kind: ConfigMap, name: none, optional: true}]}
		components: [../extra, ../absent]
		ignoreMissingComponents: true
		images: [{name: sandbox/old, newName: sandbox/ok}]
		commonMetadata: {annotations: {note: "${COLOUR}"}}
		patches: [{target: {kind: ConfigMap, name: extra}, patch: '[{"op": "replace", "path": "/data/value", "value": "${COLOUR}"}]'}]
	`)
	tr.kustomization("own", "postBuild: {}")
	tr.awaitApplied("shop", "own")
	tr.awaitInventory("shop",
		"exempt__ConfigMap extra__ConfigMap hook__ConfigMap listed__ConfigMap login__Secret web_apps_Deployment")
	tr.WantField("Deployment", "web", "spec.replicas", "2")
	tr.WantField("Deployment", "web", "spec.template.spec.containers[0].image", "sandbox/ok")
	tr.WantField("Deployment", "web", "metadata.annotations.note", "${COLOUR}")
	tr.WantField("Secret", "login", "data.password", "aHVudGVyMi1kYXJrcmVk") // hunter2-darkred
	for name, want := range map[string]string{
		"hook": "default ${KEPT}", "exempt": "${COLOUR}", "listed": "darkred", "extra": "darkred", "made": "$$",
	} {
		tr.WantField("ConfigMap", name, "data.value", want)
	}
	tr.Contains(tr.Field("ConfigMap", "made", "metadata.annotations"), "config.kubernetes.io/origin")

	tr.commit(harness.Files{"shop/b/listed.yaml": harness.ConfigMap("listed", "${MISSING}")})
	tr.awaitReason("shop", "BuildFailed", "MISSING")
	tr.Secret("invalid", map[string][]byte{"MISSING": []byte("a: top-secret: b")})
	tr.kustomization("b", "{path: shop/b, postBuild: {substituteFrom: [{kind: Secret, name: invalid}]}}")
	if message := tr.awaitReason("b", "BuildFailed", "ConfigMap/listed", "not valid YAML"); strings.Contains(message, "top-secret") {
		t.Errorf("the status quotes a Secret: %s", message)
	}
	tr.WantField("ConfigMap", "listed", "data.value", "darkred")
}

func TestObjectsOptOutOfAKustomization(t *testing.T) {
	files := func(value string) harness.Files {
		return harness.Files{
			"shop/all.yaml": strings.Join([]string{
				harness.ConfigMap("plain", value), harness.ConfigMap("frozen", value),
				marked(harness.ConfigMap("ignored", value), "ssa: Ignore"),
				marked(harness.ConfigMap("seed", value), "ssa: IfNotPresent"),
				marked(harness.ConfigMap("merged", value), "ssa: Merge"),
				marked(harness.ConfigMap("immutable", value), "force: Enabled") + "immutable: true\n",
			}, "---\n"),
		}
	}
	first := files("1")
	first["shop/kept.yaml"] = marked(harness.ConfigMap("kept", "1"), "prune: disabled") + "---\n" + harness.ConfigMap("gone", "1")
	tr := newTree(t, first)
	tr.kustomization("shop", "wait: true")
	tr.awaitApplied("shop")
	tr.Kubectl("annotate", "configmap", "frozen", "kustomize.toolkit.fluxcd.io/reconcile=disabled")
	for _, name := range []string{"frozen", "seed", "merged", "plain"} {
		tr.Kubectl("patch", "configmap", name, "-p", `{"data":{"added":"x"}}`)
	}
	tr.AwaitField("ConfigMap", "plain", "data", `{"value":"1"}`)

	tr.commit(files("2"), "shop/kept.yaml")
	tr.awaitApplied("shop")
	tr.AwaitGone("ConfigMap", "gone")
	tr.reconcile("shop")
	for name, want := range map[string]string{
		"plain": `{"value":"2"}`, "immutable": `{"value":"2"}`, "kept": `{"value":"1"}`,
		"frozen": `{"added":"x","value":"1"}`, "seed": `{"added":"x","value":"1"}`, "merged": `{"added":"x","value":"2"}`,
	} {
		tr.WantField("ConfigMap", name, "data", want)
	}
	if tr.Get("ConfigMap", "ignored") != nil {
		t.Error("an ignored object was created")
	}
	tr.Kubectl("annotate", "configmap", "frozen", "kustomize.toolkit.fluxcd.io/reconcile-")
	tr.AwaitField("ConfigMap", "frozen", "data", `{"value":"2"}`)
}

func TestKustomizationsWaitForTheSameRevision(t *testing.T) {
	tr := newTree(t, harness.Files{
		"base/a.yaml": harness.ConfigMap("base", "1"), "middle/a.yaml": harness.ConfigMap("middle", "1"),
		"app/a.yaml": harness.ConfigMap("app", "1"),
	})
	tr.kustomization("app", "dependsOn: [{name: middle}]")
	tr.kustomization("middle", "dependsOn: [{name: base}]")
	tr.awaitReason("app", "DependencyNotReady", "middle")
	tr.kustomization("base", "healthChecks: [{apiVersion: v1, kind: ConfigMap, name: other, namespace: "+tr.Namespace+"}]")
	tr.awaitReason("base", "Progressing", "ConfigMap/other: does not exist")
	tr.Apply(harness.ConfigMap("other", "1"))
	tr.awaitApplied("base", "middle", "app")

	// The commit changes nothing in the middle, which must pass the wait on all the same.
	tr.commit(harness.Files{"base/a.yaml": "not an object", "app/a.yaml": harness.ConfigMap("app", "2")})
	tr.awaitReason("base", "BuildFailed")
	tr.awaitReason("app", "DependencyNotReady", "middle has yet to apply revision "+tr.revision)
	tr.WantField("ConfigMap", "app", "data.value", "1")
	tr.commit(harness.Files{"base/a.yaml": harness.ConfigMap("base", "2")})
	tr.awaitApplied("base", "middle", "app")
	tr.WantField("ConfigMap", "app", "data.value", "2")
}

func TestACommitThatChangesNothingWritesOnlyTheStatus(t *testing.T) {
	tr := newTree(t, harness.Files{"shop/a.yaml": harness.ConfigMap("a", "1")}, harness.Private())
	tr.kustomization("shop", "")
	tr.awaitApplied("shop")
	mark := tr.Mark()
	tr.commit(harness.Files{"README.md": "changes no object"})
	tr.awaitApplied("shop")
	if writes := tr.Writes(mark).Except("kustomizations", "gitrepositories", "events"); len(writes) > 0 {
		t.Errorf("it wrote %v", writes)
	}

	// The ledger has the first commit. After a restart, an outage still leaves the Kustomization ready at the second.
	tr.Patch(gitRepository, "tree", "spec: {suspend: true}", "test")
	tr.repo.Git("config", "http.uploadpack", "false")
	tr.Operator.Stop()
	tr.Operator.Start()
	tr.reconcile("shop")
	tr.awaitApplied("shop")
}

func TestAKustomizationReportsToNotificationController(t *testing.T) {
	var (
		mu     sync.Mutex
		events []posted
	)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		var event posted
		if json.NewDecoder(r.Body).Decode(&event) == nil && event.InvolvedObject.Kind == "Kustomization" {
			events = append(events, event)
		}
	}))
	t.Cleanup(receiver.Close)
	tr := newTree(t, harness.Files{"shop/a.yaml": harness.ConfigMap("a", "1")}, harness.Private("--events-addr", receiver.URL))
	await := func(severity, reason, commitStatus string) {
		t.Helper()
		tr.Eventually("a post of "+reason, func() bool {
			mu.Lock()
			defer mu.Unlock()
			return slices.ContainsFunc(events, func(e posted) bool {
				return e.Severity == severity && e.Reason == reason && e.ReportingController == "kustomize-controller" &&
					e.Metadata["kustomize.toolkit.fluxcd.io/revision"] == tr.revision &&
					e.Metadata["kustomize.toolkit.fluxcd.io/commit_status"] == commitStatus
			})
		})
	}
	tr.kustomization("shop", "")
	await("info", "Progressing", "")
	await("info", "ReconciliationSucceeded", "update")
	tr.commit(harness.Files{"README.md": "changes no object"})
	await("info", "ReconciliationSucceeded", "update")
	tr.commit(harness.Files{"shop/a.yaml": "not an object"})
	await("error", "BuildFailed", "")
}

func TestAKustomizationReadsAnArtifactOrASourceController(t *testing.T) {
	tr := newTree(t, harness.Files{"README.md": ""}, harness.Private())
	url := "oci://" + sourcetest.NewRegistry(t).Host + "/shop"
	flux(tr.H, "push", "artifact", url+":v1", "--path", tr.Files(harness.Files{"only/a.yaml": harness.ConfigMap("a", "oci")}),
		"--source", "local", "--revision", "main@sha1:abc", "--insecure-registry")
	applySource(tr.H, "OCIRepository", "shop", "{interval: 1h, insecure: true, ref: {tag: v1}, url: "+url+"}")
	tr.kustomization("shop", "{path: ./only, sourceRef: {kind: OCIRepository, name: shop}}")
	tr.AwaitField(ksKind, "shop", "status.lastAppliedOriginRevision", "main@sha1:abc")
	tr.WantField("ConfigMap", "a", "data.value", "oci")

	restart(tr.H, "flux-kustomize")
	stored := tr.Repo.PublishRaw("artifact", "2.0.0", sourcetest.Archive(t, harness.Files{"only/a.yaml": harness.ConfigMap("a", "stored")}))
	tr.revision = "v2@" + stored.Digest
	tr.Patch(ociRepository, "shop/status", "status: {artifact: {url: '"+stored.URL+"', digest: '"+stored.Digest+"', revision: '"+tr.revision+"'}}", "source-controller")
	tr.awaitApplied("shop")
	tr.WantField("ConfigMap", "a", "data.value", "stored")
}

func TestAKustomizationDecryptsOnlyWhatFluxDoes(t *testing.T) {
	key := sourcetest.NewAgeKey(t)
	file := key.Encrypt("app.yaml", "password: hunter2\n")
	tr := newTree(t, harness.Files{
		"shop/kustomization.yaml": "generatorOptions: {disableNameSuffixHash: true}\n" +
			"configMapGenerator: [{name: sealed, files: [value=sealed.yaml]}]\nsecretGenerator: [{name: opened, files: [value=opened.yaml]}]",
		"shop/sealed.yaml": file, "shop/opened.yaml": file,
		"keyless/object.yaml": key.Encrypt("object.yaml", harness.ConfigMap("object", "hunter2"), "--encrypted-regex", "^data$"),
		"nested/secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: nested}, data: {app.yaml: " +
			base64.StdEncoding.EncodeToString([]byte(file)) + "}}",
	})
	tr.Secret("keys", key.Secret)
	tr.kustomization("shop", "decryption: {provider: sops, secretRef: {name: keys}}")
	tr.kustomization("nested", "decryption: {provider: sops, secretRef: {name: keys}}")
	tr.kustomization("keyless", "")
	tr.awaitApplied("shop", "keyless")
	tr.WantField("ConfigMap", "sealed", "data.value", file)
	tr.WantField("Secret", "opened", "data.value", base64.StdEncoding.EncodeToString([]byte("password: hunter2\n")))
	tr.Contains(tr.Field("ConfigMap", "object", "data.value"), "ENC[AES256_GCM")
	tr.awaitReason("nested", "BuildFailed", "nested/secret.yaml", "secretGenerator")
}
