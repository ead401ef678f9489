package cli

import (
	"errors"
	"net/url"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"windvane.dev/windvane/internal/operator"
)

// fluxOptions are the flags and variables that all of Flux v2's controllers have.
type fluxOptions struct {
	*runSettings
	service       operator.FluxCommon
	allNamespaces bool
	logEncoding   string
}

// fluxIdle are those of them that mean nothing here.
var fluxIdle = []string{
	"interval-jitter-percentage", "kube-api-burst", "kube-api-qps", "leader-election-lease-duration", "leader-election-renew-deadline",
	"leader-election-retry-period", "max-retry-delay", "min-retry-delay", "requeue-dependency", "token-cache-max-duration", "token-cache-max-size",
}

func fluxFlags(flags *pflag.FlagSet, s *runSettings) func() error {
	o := &fluxOptions{runSettings: s}
	flags.StringVar(&o.service.EventsAddress, "events-addr", "", "the `URL` of Flux's notification-controller, to post events to")
	flags.BoolVar(&o.allNamespaces, "watch-all-namespaces", true, "false is the same as --namespace $RUNTIME_NAMESPACE")
	flags.StringVar(&s.Scope.Selector, "watch-label-selector", "", "the same `labels` as --selector")
	flags.IntVar(&s.Workers, "concurrent", s.Workers, "the same as --workers")
	flags.StringVar(&s.MetricsAddress, "metrics-addr", s.MetricsAddress, "the same `address` as --metrics-bind-address")
	flags.StringVar(&s.ProbeAddress, "health-addr", s.ProbeAddress, "the same `address` as --health-probe-bind-address")
	flags.BoolVar(&s.LeaderElect, "enable-leader-election", false, "the same as --leader-elect")
	flags.Var(choice{&o.logEncoding, []string{"console", "json"}}, "log-encoding", "the same as --log-format")
	notes := idleFlags(flags, fluxIdle, []string{"leader-election-release-on-cancel"})
	return func() error {
		o.service.Notes = notes()
		return o.configure()
	}
}

// idleFlags accepts flags with a value, and switches, that have no effect. It returns what says so of those that were given.
func idleFlags(flags *pflag.FlagSet, valued, switches []string) func() (notes []string) {
	all := slices.Concat(valued, switches)
	for _, name := range all {
		if slices.Contains(switches, name) {
			flags.Bool(name, false, "")
		} else {
			flags.String(name, "", "")
		}
		flags.Lookup(name).Hidden = true
	}
	return func() (notes []string) {
		for _, name := range all {
			if flags.Changed(name) {
				notes = append(notes, "--"+name+" has no effect")
			}
		}
		return notes
	}
}

func (o *fluxOptions) configure() error {
	if slices.ContainsFunc(o.Services, func(s operator.Service) bool { _, done := s.(operator.FluxCommon); return done }) {
		return nil
	}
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
	o.Services = append(o.Services, o.service)
	return nil
}
