package cli

import (
	"github.com/spf13/pflag"

	"windvane.dev/windvane/internal/operator"
)

// fluxSourcesIdle are source-controller's flags for its storage and its caches.
var fluxSourcesIdle = []string{
	"storage-path", "storage-addr", "storage-adv-addr", "artifact-retention-ttl", "artifact-retention-records", "artifact-digest-algo",
	"helm-cache-max-size", "helm-cache-ttl", "helm-cache-purge-interval",
}

func fluxSourcesFlags(flags *pflag.FlagSet, s *runSettings) func() error {
	for _, name := range fluxSourcesIdle {
		flags.String(name, "", "has no effect")
	}
	configureCommon := fluxFlags(flags, s)
	return func() error {
		var service operator.FluxSources
		for _, name := range fluxSourcesIdle {
			if s.given(name) {
				service.Idle = append(service.Idle, "--"+name)
			}
		}
		s.Services = append(s.Services, service)
		return configureCommon()
	}
}
