package cli

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"windvane.dev/windvane/internal/operator"
)

// fluxV2Options are helm-controller's flags and variables.
type fluxV2Options struct {
	*runSettings
	service       operator.FluxV2
	allNamespaces bool
	logEncoding   string
	gates         map[string]string
}

// fluxV2Idle are its flags that mean nothing here, and fluxV2IdleSwitches those of them that need no value.
var (
	fluxV2Idle = []string{
		"default-kubeconfig-service-account", "graceful-shutdown-timeout", "http-retry", "http-timeout", "interval-jitter-percentage",
		"kube-api-burst", "kube-api-qps", "leader-election-lease-duration", "leader-election-renew-deadline", "leader-election-retry-period",
		"max-retry-delay", "min-retry-delay", "oom-watch-current-memory-path", "oom-watch-interval", "oom-watch-max-memory-path",
		"oom-watch-memory-threshold", "override-manager", "requeue-dependency", "snapshot-digest-algo", "token-cache-max-duration",
		"token-cache-max-size", "watch-configs-label-selector",
	}
	fluxV2IdleSwitches = []string{"insecure-kubeconfig-exec", "insecure-kubeconfig-tls", "leader-election-release-on-cancel"}
	fluxV2IdleGates    = []string{
		"AdoptLegacyReleases", "AllowDNSLookups", "CacheSecretsAndConfigMaps", "CancelHealthCheckOnNewRevision", "CorrectDrift",
		"DetectDrift", "DirectSourceFetch", "DisableConfigWatchers", "OOMWatch", "ObjectLevelWorkloadIdentity",
	}
)

func fluxV2Flags(flags *pflag.FlagSet, s *runSettings) func() error {
	o := &fluxV2Options{runSettings: s}
	dialect := &o.service.Dialect
	flags.StringVar(&o.service.EventsAddress, "events-addr", "", "the `URL` of Flux's notification-controller, to post events to")
	flags.StringVar(&dialect.DefaultServiceAccount, "default-service-account", "", "the `account` of a HelmRelease that names none")
	flags.BoolVar(&dialect.NoCrossNamespaceRefs, "no-cross-namespace-refs", false, "refuse a HelmRelease whose source is in another namespace")
	flags.StringToStringVar(&o.gates, "feature-gates", nil, "helm-controller's feature `gates`, such as UseHelm3Defaults=true")
	flags.BoolVar(&o.allNamespaces, "watch-all-namespaces", true, "false is the same as --namespace $RUNTIME_NAMESPACE")
	flags.StringVar(&s.Scope.Selector, "watch-label-selector", "", "the same `labels` as --selector")
	flags.IntVar(&s.Workers, "concurrent", s.Workers, "the same as --workers")
	flags.StringVar(&s.MetricsAddress, "metrics-addr", s.MetricsAddress, "the same `address` as --metrics-bind-address")
	flags.StringVar(&s.ProbeAddress, "health-addr", s.ProbeAddress, "the same `address` as --health-probe-bind-address")
	flags.BoolVar(&s.LeaderElect, "enable-leader-election", false, "the same as --leader-elect")
	flags.Var(choice{&o.logEncoding, []string{"console", "json"}}, "log-encoding", "the same as --log-format")
	for _, name := range fluxV2Idle {
		flags.String(name, "", "has no effect")
		flags.Lookup(name).Hidden = true
	}
	for _, name := range fluxV2IdleSwitches {
		flags.Bool(name, false, "has no effect")
		flags.Lookup(name).Hidden = true
	}
	return o.configure
}

func (o *fluxV2Options) configure() error {
	if address := o.service.EventsAddress; address != "" {
		if u, err := url.Parse(address); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
			return errors.New("--events-addr must be an http:// or https:// URL")
		}
	}
	if !o.allNamespaces && !o.given("namespace") {
		namespace := os.Getenv("RUNTIME_NAMESPACE")
		if namespace == "" || (namespaceName{&namespace}).Set(namespace) != nil {
			return errors.New("--watch-all-namespaces=false needs a namespace's name in RUNTIME_NAMESPACE, or --namespace")
		}
		o.Scope.Namespaces = []string{namespace}
	}
	if o.logEncoding == "json" && !o.given("log-format") {
		o.logFormat = "json"
	}
	for _, name := range slices.Concat(fluxV2Idle, fluxV2IdleSwitches) {
		if o.given(name) {
			o.service.Notes = append(o.service.Notes, "--"+name+" has no effect")
		}
	}
	if err := o.configureGates(); err != nil {
		return fmt.Errorf("--feature-gates: %w", err)
	}
	o.service.Dialect.Direct = slices.Contains(o.serve, "flux-sources")
	o.service.Dialect.ArtifactHost = os.Getenv("SOURCE_CONTROLLER_LOCALHOST")
	o.Services = append(o.Services, o.service)
	return nil
}

func (o *fluxV2Options) configureGates() error {
	g := &o.service.Dialect.Gates
	known := map[string]*bool{
		"AdditiveCELDependencyCheck": &g.AdditiveCELDependencyCheck, "DefaultToRetryOnFailure": &g.DefaultToRetryOnFailure,
		"DisableChartDigestTracking": &g.DisableChartDigestTracking, "ExternalArtifact": &g.ExternalArtifact, "UseHelm3Defaults": &g.UseHelm3Defaults,
	}
	for _, name := range slices.Sorted(maps.Keys(o.gates)) {
		on, err := strconv.ParseBool(o.gates[name])
		switch {
		case err != nil:
			return fmt.Errorf("%s must be true or false", name)
		case known[name] != nil:
			*known[name] = on
		case slices.Contains(fluxV2IdleGates, name):
			o.service.Notes = append(o.service.Notes, "the feature gate "+name+" has no effect")
		default:
			return fmt.Errorf("there is no gate %s; those with an effect are %s", name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
	}
	return nil
}
