package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"windvane.dev/windvane/internal/app/operator"
	"windvane.dev/windvane/internal/controller/host"
	"windvane.dev/windvane/internal/core/limits"
	"windvane.dev/windvane/internal/dialect/tool"
	"windvane.dev/windvane/internal/kube/flagtype"
	"windvane.dev/windvane/internal/kube/shard"
)

// gcPercent lets the heap grow half as much between collections as Go would. An operator's memory is reserved all day,
// and its processor is mostly idle.
const gcPercent = 50

func newRun() *cobra.Command {
	var (
		cluster        connection
		namespace      string
		configureTools func() error
	)
	run := &tool.Run{Options: host.DefaultOptions(), LogLevel: "info", LogFormat: "text", Commit: commit()}
	options := &run.Options
	options.Version = version()
	load := func() (*rest.Config, string, error) {
		cluster.server = run.Server
		return cluster.load()
	}
	run.ContextNamespace = func() string {
		_, namespace, _ := load() // The command reports a failure when it connects.
		return namespace
	}
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the operator",
		Long: `Run the operator until it is interrupted. It logs to standard error.
It refuses to start unless this version's "windvane install" has prepared the cluster, but needs none
of that with --watches-file.`,
		Example: `  # Serve all Releases of the current context's cluster
  windvane run

  # Serve one team, with a standby, and fetch only from the company's hosts
  windvane run -n team-a --leader-elect --allow-hosts '*.example.com' --log-format json`,
		Args: names(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if namespace != "" {
				options.Scope.Namespaces = []string{namespace}
			}
			run.Kubeconfig = cluster.kubeconfig
			if err := cmp.Or(configureTools(), checkOptions(options)); err != nil {
				return usageError(cmd, err.Error())
			}
			cfg, _, err := load()
			if err != nil {
				return err
			}
			options.Log = newLog(cmd.ErrOrStderr(), run.LogLevel, run.LogFormat)
			for _, warning := range run.Warnings {
				options.Log.Warn(warning)
			}
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(gcPercent)
			}
			if options.Addresses.Profiles == "0" {
				runtime.MemProfileRate = 0 // Its table takes over a mebibyte.
			}
			return runUntilSignal(cmd.Context(), cfg, *options)
		},
	}
	flags := cmd.Flags()
	run.Given = flags.Changed
	cluster.addFlags(flags)
	flags.VarP(flagtype.Namespace(&namespace), "namespace", "n",
		"serve only the resources of this namespace (default all, ignoring the context's namespace)")
	addOperatorFlags(flags, options)
	flags.Var(flagtype.Choice(&run.LogLevel, "debug", "info", "warn", "error"), "log-level",
		"the lowest level that is logged; above debug, libraries log only errors")
	flags.Var(flagtype.Choice(&run.LogFormat, "text", "json", "fmt"), "log-format",
		"the log format; fmt is an alias of text")
	addServeFlag(flags, &run.Serve, "also serve the resources of other tools")
	configureTools = addToolFlags(cmd, run)
	return cmd
}

func addOperatorFlags(flags *pflag.FlagSet, o *host.Options) {
	addSystemNamespaceFlag(flags, &o.SystemNamespace)
	flags.StringVarP(&o.Scope.Selector, "selector", "l", "",
		"serve only the resources with these labels, such as tier=web")
	flags.IntVar(&o.Workers, "workers", o.Workers, "how many releases are reconciled at once")
	flags.Var(flagtype.Address(&o.Addresses.Metrics), "metrics-bind-address",
		"the `address` of /metrics; 0 turns it off")
	flags.Var(flagtype.Address(&o.Addresses.Probes), "health-probe-bind-address",
		"the `address` of /healthz and /readyz; 0 turns them off")
	flags.Var(flagtype.Address(&o.Addresses.Webhooks), "webhook-bind-address",
		"the `address` for push webhooks; 0 turns them off")
	flags.Var(flagtype.Address(&o.Addresses.Profiles), "pprof-bind-address",
		"the `address` of Go's profiles, under /debug/pprof; 0 turns them off")
	flags.BoolVar(&o.LeaderElect, "leader-elect", false,
		"reconcile only while holding a Lease, so that other replicas can be standbys")
	flags.Func("shard", "reconcile only shard `I/N` of the resources, with a Lease of its own; "+
		"I counts from 0, or is the name of a StatefulSet's pod", func(text string) (err error) {
		o.LeaderElect = true
		o.Shard, err = shard.Parse(text)
		return err
	})
	flags.StringSliceVar(&o.AllowHosts, "allow-hosts", nil,
		"the hosts, *.domains and CIDRs that sources may be fetched from (default any)")
	addLimitFlag(flags, &o.Limits)
	renderTimeout := time.Duration(o.Limits.Of(limits.RenderTimeout).Max)
	flags.DurationVar((*time.Duration)(&o.Limits[limits.RenderTimeout]), "render-timeout", renderTimeout,
		"how long one chart may take to render; the same as the limit of that name")
}

func checkOptions(o *host.Options) error {
	if o.Workers < 1 {
		return errors.New("--workers must be at least 1")
	}
	if o.Limits[limits.RenderTimeout] <= 0 {
		return errors.New("--render-timeout must be more than 0s")
	}
	if _, err := labels.Parse(o.Scope.Selector); err != nil {
		return fmt.Errorf("--selector: %w", err)
	}
	return nil
}

func runUntilSignal(ctx context.Context, cfg *rest.Config, options host.Options) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal kills the process, which is safe because every rollout can be resumed.
	context.AfterFunc(ctx, stop)
	err := operator.Run(ctx, cfg, options)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
