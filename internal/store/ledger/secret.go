package ledger

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
)

// each visits the Secrets that have a label, a page at a time.
func each(ctx context.Context, secrets typedcorev1.SecretInterface, label string, visit func(*corev1.Secret)) error {
	options := metav1.ListOptions{LabelSelector: label, Limit: 500}
	for {
		page, err := secrets.List(ctx, options)
		if err != nil {
			return fmt.Errorf("list the ledgers: %w", err)
		}
		for i := range page.Items {
			visit(&page.Items[i])
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return nil
		}
	}
}

// swap writes a Secret over the version that it names, or where there is none, and returns the new version.
func swap(ctx context.Context, secrets typedcorev1.SecretInterface, secret *corev1.Secret) (string, error) {
	var saved *corev1.Secret
	var err error
	if secret.ResourceVersion != "" {
		secret.ManagedFields = []metav1.ManagedFieldsEntry{{}} // This spares the server the tracking of fields.
		saved, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	if secret.ResourceVersion == "" || apierrors.IsNotFound(err) {
		secret.ResourceVersion, secret.ManagedFields = "", nil
		saved, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	}
	if err != nil {
		return "", err
	}
	return saved.ResourceVersion, nil
}
