package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"windvane.dev/windvane/internal/operator"
)

// tool is another tool that `windvane run` can stand in for.
type tool struct {
	// name is its name for --serve. One with a trigger is served when that flag of its own is given instead.
	name, trigger string
	// flags defines the tool's flags, and returns what acts on them. A flag that
	// means the same as one of ours is bound to the same field of the settings.
	flags func(*pflag.FlagSet, *runSettings) (configure func() error)
}

func tools() []tool {
	return []tool{
		{name: "rukpak", flags: rukpakFlags},
		{name: "operator-sdk", trigger: "watches-file", flags: sdkFlags},
		{name: "flux-v1", flags: fluxV1Flags},
		{name: "flux-v2", flags: fluxV2Flags},
		{name: "flux-sources", flags: fluxSourcesFlags},
		{name: "weave", flags: weaveFlags},
	}
}

// toolFlags adds the tools' flags to a command, each under a heading in its help. The function
// that it returns configures the tools that are asked for, and refuses the flags of the others.
func toolFlags(cmd *cobra.Command, settings *runSettings) func() error {
	var (
		steps []func() error
		help  strings.Builder
		// takers lists, for each flag, the tools that have it.
		takers = map[string][]tool{}
	)
	asked := func(t tool) bool {
		return slices.Contains(settings.serve, t.name) || (t.trigger != "" && cmd.Flags().Changed(t.trigger))
	}
	for _, t := range tools() {
		own := pflag.NewFlagSet(t.name, pflag.ContinueOnError)
		configure := t.flags(own, settings)
		steps = append(steps, func() error {
			if !asked(t) {
				return nil
			}
			return configure()
		})
		if own.HasAvailableFlags() {
			fmt.Fprintf(&help, "\nFlags with %s:\n%s", t, own.FlagUsages())
		}
		own.VisitAll(func(flag *pflag.Flag) {
			takers[flag.Name] = append(takers[flag.Name], t)
			share(cmd.Flags(), flag)
		})
	}
	cmd.SetUsageFunc(func(cmd *cobra.Command) error {
		err := cmd.Root().UsageFunc()(cmd)
		cmd.Print(help.String())
		return err
	})
	return func() (err error) {
		cmd.Flags().Visit(func(flag *pflag.Flag) {
			if all := takers[flag.Name]; len(all) > 0 && !slices.ContainsFunc(all, asked) {
				err = fmt.Errorf("--%s needs %s", flag.Name, all[0])
			}
		})
		for _, step := range steps {
			if err == nil {
				err = step()
			}
		}
		return err
	}
}

func (t tool) String() string {
	if t.trigger != "" {
		return "--" + t.trigger
	}
	return "--serve " + t.name
}

// share adds a tool's flag to the command's. Where two tools have the same one, both hear it.
func share(flags *pflag.FlagSet, flag *pflag.Flag) {
	joint := flags.Lookup(flag.Name)
	if joint == nil {
		joint = new(*flag)
		joint.Hidden, joint.Value = true, &relay{Value: flag.Value}
		flags.AddFlag(joint)
	}
	all := joint.Value.(*relay) // a tool must not repeat one of our own flags
	all.flags = append(all.flags, flag)
}

type relay struct {
	pflag.Value
	flags []*pflag.Flag
}

func (r *relay) Set(value string) error {
	for _, flag := range r.flags {
		if err := flag.Value.Set(value); err != nil {
			return err
		}
		flag.Changed = true
	}
	return nil
}

// addServeFlag adds the list of other tools' APIs.
func addServeFlag(flags *pflag.FlagSet, list *[]string, usage string) {
	var allowed []string
	for _, t := range tools() {
		if t.trigger == "" {
			allowed = append(allowed, t.name)
		}
	}
	flags.Var(choices{list, allowed}, "serve", usage+": "+strings.Join(allowed, ", "))
}

// choices is a flag with a list of values out of a closed set.
type choices struct {
	values  *[]string
	allowed []string
}

func (c choices) String() string { return strings.Join(*c.values, ",") }
func (choices) Type() string     { return "list" }

func (c choices) Set(list string) error {
	for value := range strings.SplitSeq(list, ",") {
		if err := (choice{&value, c.allowed}).Set(strings.TrimSpace(value)); err != nil {
			return err
		}
		if !slices.Contains(*c.values, value) {
			*c.values = append(*c.values, value)
		}
	}
	return nil
}

// runSettings are what the flags of `windvane run` set.
type runSettings struct {
	operator.Options
	cluster             connection
	serve               []string
	logLevel, logFormat string
	// given says whether a flag was on the command line.
	given func(flag string) bool
}
