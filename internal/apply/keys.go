package apply

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"windvane.dev/windvane/internal/manifest"
	"windvane.dev/windvane/internal/release"
)

// reissuedSecrets are the types of Secret that unlock no stored data.
var reissuedSecrets = []string{
	string(corev1.SecretTypeTLS), string(corev1.SecretTypeServiceAccountToken),
	string(corev1.SecretTypeDockercfg), string(corev1.SecretTypeDockerConfigJson),
}

// KeepKeys marks the Secrets among objects that leave together to be kept, if data is left behind.
// Which of them hold its passwords cannot be told. It says whether it has marked any.
func (w *Writer) KeepKeys(ctx context.Context, leaving []*release.Item) (bool, error) {
	secrets := slices.DeleteFunc(slices.Clone(leaving), func(item *release.Item) bool {
		return item.GroupKind() != release.KindSecret || item.WithData
	})
	if len(secrets) == 0 || w.Intent.Policy.Deletion == release.DeleteAll {
		return false, nil
	}
	for _, item := range leaving {
		switch stays, err := w.leavesData(ctx, item); {
		case err != nil:
			return false, fmt.Errorf("read %s: %w", item.In(w.Intent.Release.Namespace), explain(err))
		case stays:
			for _, secret := range secrets {
				secret.WithData = true
			}
			return true, nil
		}
	}
	return false, nil
}

// leavesData says whether a volume remains when an object is pruned.
func (w *Writer) leavesData(ctx context.Context, item *release.Item) (bool, error) {
	kind := item.GroupKind()
	if (kind != release.KindStatefulSet && kind != release.KindClaim && kind != release.KindVolume) || w.within(item.Key) != nil {
		return false, nil
	}
	live, err := w.Client.Get(ctx, item.Ref)
	switch {
	case err != nil:
		return false, err
	case live == nil:
		return kind == release.KindStatefulSet, nil // its claims may have outlived it
	case kind != release.KindStatefulSet:
		return w.spares(item, live), nil
	}
	return len(manifest.Maps(live.Object, "spec", "volumeClaimTemplates")) > 0 &&
		manifest.Text(live.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") != "Delete", nil
}
