package cli

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"windvane.dev/windvane/internal/operator"
	"windvane.dev/windvane/internal/source/remote"
)

func weaveFlags(flags *pflag.FlagSet, s *runSettings) func() error {
	var (
		w        operator.Weave
		seconds  int
		encoding string
	)
	flags.BoolVar(&w.LevelTriggered, "enable-level-triggered", false, "promote by what the targets show, and not by calls of /promotion")
	flags.StringVar(&w.Address, "promotion-hook-bind-address", "127.0.0.1:8082", "the `address` of /promotion and /approval; 0 turns them off")
	flags.IntVar(&w.Routes.Limit, "promotion-hook-rate-limit", 20, "how many calls of them one address may make in an interval")
	flags.IntVar(&seconds, "promotion-hook-rate-limit-interval", 30, "that interval, in `seconds`")
	flags.BoolVar(&w.Routes.SignedPaths, "approval-signs-path", false, "where there is a key, accept only approvals that sign their own path")
	flags.StringVar(&w.EventsAddress, "events-addr", "", "the `URL` of Flux's notification-controller")
	flags.Var(choice{&encoding, []string{"console", "json"}}, "log-encoding", "the same as --log-format")
	unused := []string{"promotion-retry-delay", "promotion-retry-max-delay", "promotion-retry-threshold"}
	for _, name := range unused {
		flags.Int(name, 0, "has no effect: a promotion is tried until it succeeds")
	}

	return func() error {
		if _, _, err := net.SplitHostPort(w.Address); err != nil && w.Address != listenerOff {
			return errors.New("--promotion-hook-bind-address must be HOST:PORT, or 0 for none")
		}
		if w.Routes.Limit < 1 || seconds < 1 {
			return errors.New("--promotion-hook-rate-limit and its interval must be at least 1")
		}
		if _, err := remote.ParseURL(w.EventsAddress, "http", "https"); err != nil && w.EventsAddress != "" {
			return fmt.Errorf("--events-addr: %w", err)
		}
		if encoding == "json" && !s.given("log-format") {
			s.logFormat = "json"
		}
		w.Routes.Window = time.Duration(seconds) * time.Second
		w.Unused = slices.DeleteFunc(unused, func(name string) bool { return !s.given(name) })
		s.Services = append(s.Services, w)
		return nil
	}
}
