package fluxv1

import (
	"time"

	"k8s.io/utils/ptr"

	api "windvane.dev/windvane/internal/foreign/fluxv1"
	"windvane.dev/windvane/internal/release"
)

const (
	defaultTimeout = 5 * time.Minute
	// longestTimeout keeps "as good as never" from overflowing.
	longestTimeout = 10 * 365 * 24 * time.Hour
	unlimited      = -1
)

func (d Dialect) policies(spec *api.Spec) map[release.Action]release.Policy {
	wait := ptr.Deref(spec.Wait, spec.Rollback.Enable || spec.Test.Enable)
	base := release.Policy{
		Timeout: seconds(spec.Timeout), Wait: wait, PostHooksAfterReady: wait, IgnoreJobs: true, HookTries: 1,
		Test:                release.Test{Enabled: spec.Test.Enable, Advisory: spec.Test.IgnoreFailures, Timeout: seconds(spec.Test.Timeout)},
		CRDs:                release.CRDsSkip,
		RefuseUnknownFields: !spec.DisableOpenAPIValidation,
		RecreateImmutable:   spec.ForceUpgrade,
		Adopt:               release.AdoptNever,
		AllowEmpty:          true,
		MaxHistory:          ptr.Deref(spec.MaxHistory, 10),
		Renamable:           true,
		Deletion:            release.AsHelm,
		DeletionTimeout:     max(seconds(spec.Timeout), 15*time.Minute),
	}

	install := base
	if !spec.SkipCRDs {
		install.CRDs = release.CRDsCreate
	}
	// Only a failed test is a verdict on an install. One that is merely slow or blocked keeps its objects.
	install.Remedy = release.Remedy{Retries: unlimited}
	if spec.Test.Enable && !spec.Test.IgnoreFailures {
		install.Remedy.Undo, install.Remedy.UndoLast, install.Remedy.UndoOnly = release.Uninstall, true, release.PhaseTest
	}

	upgrade := base
	upgrade.CRDs = install.CRDs
	if spec.Rollback.Enable {
		upgrade.Remedy = release.Remedy{Undo: release.Rollback, UndoLast: true, Retries: retries(spec.Rollback), Pause: d.SyncInterval}
	}

	rollback := base
	rollback.Timeout, rollback.Wait, rollback.PostHooksAfterReady = seconds(spec.Rollback.Timeout), spec.Rollback.Wait, spec.Rollback.Wait
	rollback.SkipHooks, rollback.RecreateImmutable = spec.Rollback.DisableHooks, spec.Rollback.Force || spec.ForceUpgrade
	rollback.RefuseUnknownFields = false

	return map[release.Action]release.Policy{release.Install: install, release.Upgrade: upgrade, release.Rollback: rollback, release.Uninstall: base}
}

// optionsDigest changes with the options that make no revision, but are worth another try at one that was given up.
func optionsDigest(spec *api.Spec) string {
	return release.ShortDigest([]any{spec.Timeout, spec.Wait, spec.ForceUpgrade, spec.DisableOpenAPIValidation, spec.Rollback, spec.Test}, 8)
}

func retries(rollback api.Rollback) int {
	switch limit := ptr.Deref(rollback.MaxRetries, 5); {
	case !rollback.Retry:
		return 0
	case limit == 0:
		return unlimited
	default:
		return int(limit)
	}
}

// seconds takes zero for the default.
func seconds(n *int64) time.Duration {
	if n == nil || *n <= 0 {
		return defaultTimeout
	}
	return time.Duration(min(*n, int64(longestTimeout/time.Second))) * time.Second
}
