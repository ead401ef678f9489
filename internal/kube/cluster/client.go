package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	authorizationv1 "k8s.io/client-go/kubernetes/typed/authorization/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/transport"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/kube/listwatch"
	"windvane.dev/windvane/internal/kube/wire"
)

// OperatorIn returns the service account that `windvane install` makes in a namespace.
func OperatorIn(namespace string) Account { return Account{Namespace: namespace, Name: "windvane"} }

// Client reads and writes as one identity. What it writes is shown at once by
// the connection's watches, so a pass never acts on a view older than its own last write.
type Client struct {
	Account       Account
	Core          corev1.CoreV1Interface
	Authorization authorizationv1.AuthorizationV1Interface
	Metadata      metadata.Interface

	conn    *Connection
	dynamic dynamic.Interface
}

func newClient(conn *Connection, account Account, timeout time.Duration) (*Client, error) {
	roundTripper := conn.transport
	if account != (Account{}) {
		user := "system:serviceaccount:" + account.Namespace + ":" + account.Name
		as := transport.ImpersonationConfig{UserName: user}
		roundTripper = transport.NewImpersonatingRoundTripper(as, roundTripper)
	}
	c, client := &Client{Account: account, conn: conn}, httpClient(roundTripper, timeout)
	var errs [4]error
	c.dynamic, errs[0] = wire.Dynamic(conn.config, client)
	c.Metadata, errs[1] = metadata.NewForConfigAndClient(conn.config, client)
	c.Core, errs[2] = corev1.NewForConfigAndClient(conn.config, client)
	c.Authorization, errs[3] = authorizationv1.NewForConfigAndClient(conn.config, client)
	return c, errors.Join(errs[:]...)
}

// Connection returns the connection that the client acts through.
func (c *Client) Connection() *Connection { return c.conn }

// APIs returns what the cluster serves.
func (c *Client) APIs() *APIs { return c.conn.APIs() }

func (c *Client) resource(r Resource, namespace string) dynamic.ResourceInterface {
	if !r.Namespaced {
		namespace = ""
	}
	return c.dynamic.Resource(r.GroupVersionResource).Namespace(namespace)
}

// IsNotServed says whether the error is a [NotServedError].
func IsNotServed(err error) bool {
	_, ok := errors.AsType[*NotServedError](err)
	return ok
}

// Get returns an object, or nil if it does not exist or its kind is not served.
func (c *Client) Get(ctx context.Context, ref core.Ref) (*unstructured.Unstructured, error) {
	r, err := c.APIs().Nearest(ref.GroupVersionKind())
	if IsNotServed(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	object, err := c.resource(r, ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(err):
		// The API version is missing, not the object, which may exist in another version.
		c.conn.Rediscover()
		return nil, fmt.Errorf("the cluster has just stopped serving %s in %s", r.Kind, r.GroupVersion())
	case apierrors.IsNotFound(err):
		return nil, nil
	}
	return object, err
}

// List calls visit for each object of a kind, a page at a time. A kind that is not served has none.
func (c *Client) List(ctx context.Context, kind schema.GroupVersionKind, namespace, selector string,
	visit func(*unstructured.Unstructured) error,
) error {
	r, err := c.APIs().Nearest(kind)
	if IsNotServed(err) {
		return nil
	} else if err != nil {
		return err
	}
	options := metav1.ListOptions{LabelSelector: selector, Limit: listwatch.PageSize}
	for {
		page, err := c.resource(r, namespace).List(ctx, options)
		if err != nil {
			return err
		}
		for i := range page.Items {
			if err := visit(&page.Items[i]); err != nil {
				return err
			}
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return nil
		}
	}
}

// Apply writes an object with a forced server-side apply.
func (c *Client) Apply(
	ctx context.Context, object *unstructured.Unstructured, dryRun bool,
) (*unstructured.Unstructured, error) {
	return c.ApplyAs(ctx, v1.FieldManager, object, dryRun)
}

// ApplyAs is [Client.Apply] under another field manager.
func (c *Client) ApplyAs(
	ctx context.Context, manager string, object *unstructured.Unstructured, dryRun bool,
) (*unstructured.Unstructured, error) {
	r, err := c.APIs().Exact(object.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	body, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return c.patch(ctx, manager, r, object.GetNamespace(), object.GetName(), types.ApplyPatchType, body, dryRun)
}

// Create creates an object, and fails if one of its name exists.
func (c *Client) Create(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	r, err := c.APIs().Exact(object.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	return c.resource(r, object.GetNamespace()).Create(ctx, object, metav1.CreateOptions{FieldManager: v1.FieldManager})
}

// TryCreate creates the object as a dry run, and returns the server's warnings.
func (c *Client) TryCreate(ctx context.Context, object *unstructured.Unstructured) ([]string, error) {
	r, err := c.APIs().Exact(object.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	var warnings []string
	ctx = context.WithValue(ctx, warningCollector{}, &warnings)
	_, err = c.resource(r, object.GetNamespace()).Create(ctx, object, metav1.CreateOptions{
		FieldManager: v1.FieldManager, DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationWarn,
	})
	return warnings, err
}

// Patch patches an object.
func (c *Client) Patch(
	ctx context.Context, ref core.Ref, kind types.PatchType, patch []byte, dryRun bool,
) (*unstructured.Unstructured, error) {
	r, err := c.APIs().Nearest(ref.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	return c.patch(ctx, v1.FieldManager, r, ref.Namespace, ref.Name, kind, patch, dryRun)
}

func (c *Client) patch(
	ctx context.Context, manager string, r Resource, namespace, name string, kind types.PatchType, body []byte,
	dryRun bool,
) (*unstructured.Unstructured, error) {
	options := metav1.PatchOptions{FieldManager: manager}
	if kind == types.ApplyPatchType {
		// An apply refuses unknown fields in any case. To warn of them, the server would parse the body a second time.
		options.Force, options.FieldValidation = new(true), metav1.FieldValidationIgnore
	}
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	result, err := c.resource(r, namespace).Patch(ctx, name, kind, body, options)
	if err == nil && !dryRun {
		c.conn.RecordWrite(result)
		if result.GroupVersionKind().GroupKind() == core.KindCRD {
			c.conn.discovery.recordCRDWrite(name)
		}
	}
	return result, err
}

// Edit sends a JSON patch under another field manager, so that it does not change the fields that releases own.
func (c *Client) Edit(ctx context.Context, object *unstructured.Unstructured, patch []byte, manager string) error {
	r, err := c.APIs().Exact(object.GroupVersionKind())
	if err != nil {
		return fmt.Errorf("patch %s: %w", object.GetName(), err)
	}
	_, err = c.resource(r, object.GetNamespace()).Patch(ctx, object.GetName(), types.JSONPatchType, patch,
		metav1.PatchOptions{FieldManager: manager, FieldValidation: metav1.FieldValidationStrict})
	return c.explain(err)
}

// explain turns the error of a request that got no answer into a problem whose message is the same each time.
func (c *Client) explain(err error) error {
	_, answered := errors.AsType[*apierrors.StatusError](err)
	if err == nil || (answered && !apierrors.IsUnauthorized(err)) {
		return err
	}
	return unavailable(c.conn.config.Host, err)
}

// Delete deletes the object with this UID, and not a newer one of the same name.
func (c *Client) Delete(
	ctx context.Context, live *unstructured.Unstructured, dependents metav1.DeletionPropagation,
) error {
	r, err := c.APIs().Nearest(live.GroupVersionKind())
	if err != nil {
		return err
	}
	err = c.resource(r, live.GetNamespace()).Delete(ctx, live.GetName(), metav1.DeleteOptions{
		PropagationPolicy: &dependents,
		Preconditions:     metav1.NewUIDPreconditions(string(live.GetUID())),
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	c.conn.RecordDelete(live.GroupVersionKind().GroupKind(), live)
	return nil
}

// TryDelete deletes the object as a dry run.
func (c *Client) TryDelete(ctx context.Context, live *unstructured.Unstructured) error {
	r, err := c.APIs().Nearest(live.GroupVersionKind())
	if err != nil {
		return err
	}
	options := metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}
	return c.resource(r, live.GetNamespace()).Delete(ctx, live.GetName(), options)
}

// warningCollector hands the server's warnings to the request that asked for
// them, and keeps the rest out of the log. It is its own context key.
type warningCollector struct{}

func (warningCollector) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if warnings, ok := ctx.Value(warningCollector{}).(*[]string); ok {
		*warnings = append(*warnings, text)
	}
}
