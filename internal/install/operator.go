package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"windvane.dev/windvane/internal/cluster"
	"windvane.dev/windvane/internal/health"
	"windvane.dev/windvane/internal/manifest"
	"windvane.dev/windvane/internal/release"
)

// operatorName is that of the operator's account, its Deployment and its Service.
const operatorName = "windvane"

var deployment = schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"}

func resourceOf(client dynamic.Interface, o *unstructured.Unstructured) dynamic.ResourceInterface {
	plural, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind()) // it holds for the chart's kinds
	return client.Resource(plural).Namespace(o.GetNamespace())
}

// Operator applies the operator's account, rights, Deployment and Service, after [CRDs]. It applies none unless all would pass.
func Operator(ctx context.Context, cfg *rest.Config, o Options, progress io.Writer) error {
	return put(ctx, cfg, o, progress, func(*unstructured.Unstructured) bool { return true })
}

// Account applies only the account and its rights, and returns a connection that has nothing but its token.
func Account(ctx context.Context, cfg *rest.Config, o Options) (*rest.Config, error) {
	const lifetime = int64(365 * 24 * time.Hour / time.Second)
	if err := put(ctx, cfg, o, io.Discard, func(o *unstructured.Unstructured) bool {
		return o.GetKind() != deployment.Kind && o.GetKind() != "Service"
	}); err != nil {
		return nil, err
	}
	client, err := corev1.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	token, err := client.ServiceAccounts(o.Namespace).CreateToken(ctx, operatorName,
		&authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(lifetime)}}, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("get a token for the operator's account: %w", err)
	}
	own := rest.AnonymousClientConfig(cfg)
	own.BearerToken = token.Status.Token
	return own, nil
}

func put(ctx context.Context, cfg *rest.Config, o Options, progress io.Writer, wanted func(*unstructured.Unstructured) bool) error {
	all, err := operatorObjects(o)
	if err != nil {
		return err
	}
	client, err := connect(cfg)
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(o *unstructured.Unstructured) bool { return !wanted(o) })
	for _, dryRun := range [][]string{{metav1.DryRunAll}, nil} {
		options := applyOptions
		options.DryRun = dryRun
		for _, object := range all {
			_, err := resourceOf(client, object).Apply(ctx, object.GetName(), object, options)
			if apierrors.IsNotFound(err) && object.GroupVersionKind().Group == "monitoring.coreos.com" {
				err = errors.New("the cluster does not serve that kind; install the Prometheus operator, or leave monitoring off")
			}
			if err != nil {
				return fmt.Errorf("apply %s %s: %w", object.GetKind(), object.GetName(), err)
			} else if dryRun == nil {
				fmt.Fprintf(progress, "Applied %s %s\n", object.GetKind(), object.GetName())
			}
		}
	}
	return dropBindings(ctx, client, o.Namespace, all, progress)
}

// AwaitOperator waits until the operator's Deployment is ready, and tells of each cause why it is not.
func AwaitOperator(ctx context.Context, cfg *rest.Config, namespace string, timeout time.Duration, progress io.Writer) error {
	connection, err := cluster.Connect(cfg, health.Judge{}, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer connection.Close()
	if err := connection.Ready(ctx); err != nil {
		return err
	}
	client, cause := connection.Client(), "it has not been read"
	err = wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, timeout, true, func(context.Context) (bool, error) {
		live, err := client.Get(ctx, release.NewRef(deployment, namespace, operatorName))
		if err != nil || live == nil {
			return false, err
		}
		state := health.Judge{}.Assess(live)
		if state.Well() {
			return true, nil
		}
		if now := health.Diagnose(ctx, client, live, state).Cause; now != cause {
			cause = now
			fmt.Fprintf(progress, "Waiting for %s: %q\n", manifest.RefOf(live).In(namespace), cause)
		}
		return false, nil
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return fmt.Errorf("the operator is installed, and not ready after %s: %s; if the cluster cannot pull its image, name one with --image", timeout, cause)
	} else if err == nil {
		fmt.Fprintln(progress, "The operator is ready")
	}
	return err
}
