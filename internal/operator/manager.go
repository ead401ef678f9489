package operator

import (
	"cmp"
	"fmt"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	v1 "windvane.dev/windvane/api/v1"
)

// newManager provides the cache of the served kinds, leader election and the listeners.
func newManager(config *rest.Config, o Options) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := v1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	selector, err := labels.Parse(o.Selector)
	if err != nil {
		return nil, fmt.Errorf("the selector %q is not valid: %w", o.Selector, err)
	}
	served := cache.Options{DefaultLabelSelector: selector, DefaultTransform: cache.TransformStripManagedFields()}
	if o.Namespace != "" {
		served.DefaultNamespaces = map[string]cache.Config{o.Namespace: {}}
	}
	return manager.New(config, manager.Options{
		Scheme: scheme,
		Cache:  served,
		// What the library has to say is for debugging; its errors still show.
		Logger:                        logr.FromSlogHandler(o.Log.Handler()).V(4),
		Metrics:                       metricsserver.Options{BindAddress: cmp.Or(o.MetricsAddress, "0")},
		HealthProbeBindAddress:        o.ProbeAddress,
		LeaderElection:                o.LeaderElect,
		LeaderElectionID:              "windvane",
		LeaderElectionNamespace:       o.SystemNamespace,
		LeaderElectionReleaseOnCancel: true,
	})
}
