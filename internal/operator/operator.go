// Package operator wires the engine to a cluster: options in, a running operator out.
package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/cluster"
	engine "windvane.dev/windvane/internal/controller/release"
	"windvane.dev/windvane/internal/dialect/native"
	"windvane.dev/windvane/internal/health"
	"windvane.dev/windvane/internal/install"
	"windvane.dev/windvane/internal/release"
	"windvane.dev/windvane/internal/render"
	"windvane.dev/windvane/internal/source"
	"windvane.dev/windvane/internal/source/remote"
	"windvane.dev/windvane/internal/webhook"
)

// DefaultWorkers is the number of releases that are worked on at once, in each cluster.
const DefaultWorkers = 8

// Options configure the operator. An address of "" or "0" turns its listener off.
type Options struct {
	// SystemNamespace holds the ledgers and the Lease.
	SystemNamespace string
	// Namespace and Selector narrow the resources that are served.
	Namespace string
	Selector  string
	Workers   int

	MetricsAddress string
	ProbeAddress   string
	WebhookAddress string
	LeaderElect    bool
	// AllowHosts are the hosts, *.domains and CIDRs that may be contacted on a release's behalf. Empty allows all.
	AllowHosts    []string
	RenderTimeout time.Duration

	// Dialects are served beside Release.
	Dialects []release.Dialect
	Version  string
	Log      *slog.Logger
}

// Run runs the operator until the context ends.
func Run(ctx context.Context, config *rest.Config, o Options) error {
	o.SystemNamespace, o.Workers = cmp.Or(o.SystemNamespace, v1.SystemNamespace), cmp.Or(o.Workers, DefaultWorkers)
	config = rest.CopyConfig(config)
	config.UserAgent, config.QPS = "windvane/"+cmp.Or(o.Version, "dev"), -1
	if err := install.Check(ctx, config, o.SystemNamespace); err != nil {
		return err
	}
	mgr, err := newManager(config, o)
	if err != nil {
		return err
	}
	home, err := cluster.Connect(config, health.Judge{}, o.Log)
	if err != nil {
		return err
	}
	defer home.Close()
	if err := home.Ready(ctx); err != nil {
		return err
	}
	home.FollowAPIs()
	network, err := remote.NewNetwork(o.AllowHosts, config.UserAgent)
	if err != nil {
		return err
	}
	defer network.Close()
	renderer := render.NewPool(render.Options{Timeout: o.RenderTimeout})
	defer renderer.Close()
	events := newBroadcaster(home)
	defer events.Shutdown()

	e := engine.New(engine.Config{
		Dialects:  append([]release.Dialect{native.Dialect{}}, o.Dialects...),
		Resources: mgr.GetCache(),
		Writer:    mgr.GetClient(),
		Home:      home,
		Remotes: &cluster.Remotes{Judge: health.Judge{}, Log: o.Log, Dial: func(ctx context.Context, _, address string) (net.Conn, error) {
			return network.Dial(ctx, address)
		}},
		Namespace: o.SystemNamespace,
		Renderer:  renderer,
		Recorder:  events.NewRecorder(scheme.Scheme, corev1.EventSource{Component: v1.FieldManager}),
		Workers:   o.Workers,
		Log:       o.Log,
	})
	if e.Sources, err = source.NewManager(source.Options{Wake: e.Wake, Allow: o.AllowHosts, UserAgent: config.UserAgent, Log: o.Log}); err != nil {
		return err
	}
	for _, collector := range []prometheus.Collector{
		e.Metrics(), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	} {
		// The library may have registered the last two itself.
		if metrics.Registry.Register(collector) == nil {
			defer metrics.Registry.Unregister(collector)
		}
	}
	if err := register(mgr, e, o); err != nil {
		return err
	}
	o.Log.Info("Starting", "version", o.Version, "server", config.Host, "kubernetes", home.APIs().Version.GitVersion)
	return mgr.Start(ctx)
}

// register has the manager run the engine while this process leads.
func register(mgr manager.Manager, e *engine.Engine, o Options) error {
	err := errors.Join(
		mgr.Add(e),
		mgr.Add(e.Sources),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("engine", func(*http.Request) error {
			select {
			case <-mgr.Elected():
			default:
				if o.LeaderElect {
					return nil // a standby is ready to take over
				}
			}
			if !e.Started() {
				return errors.New("still starting")
			}
			return nil
		}),
	)
	if err != nil || o.WebhookAddress == "" || o.WebhookAddress == "0" {
		return err
	}
	listener, err := net.Listen("tcp", o.WebhookAddress)
	if err != nil {
		return fmt.Errorf("listen for webhooks: %w", err)
	}
	return mgr.Add(&manager.Server{Name: "webhooks", Listener: listener, ShutdownTimeout: new(time.Second), Server: &http.Server{
		Handler: webhook.NewHandler(e.Sources), ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second,
	}})
}

// newBroadcaster sends events off the workers. It keeps each distinct message,
// where the default would fold ten of one reason into one, and gives each reason its own allowance.
func newBroadcaster(home *cluster.Connection) record.EventBroadcaster {
	events := record.NewBroadcaster(record.WithCorrelatorOptions(record.CorrelatorOptions{
		LRUCacheSize: 1024,
		MaxEvents:    100,
		QPS:          1.0 / 30,
		SpamKeyFunc: func(event *corev1.Event) string {
			return string(event.InvolvedObject.UID) + event.InvolvedObject.Name + event.Reason
		},
	}))
	events.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: home.Client().Core.Events("")})
	return events
}
