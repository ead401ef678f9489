package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/internal/app/apply"
	"windvane.dev/windvane/internal/app/view"
	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/kube/flagtype"
)

// applier holds the flags of apply and delete.
type applier struct {
	cluster  connection
	input    fileFlags
	settings []string
	timeout  time.Duration
	options  apply.Options
}

func newApply() *cobra.Command {
	var a applier
	cmd := &cobra.Command{
		Use:   "apply -f FILE",
		Short: "Install or upgrade the Releases in files, with no operator",
		Long: `Install or upgrade the Releases in the files with your own credentials, and wait until they are ready.
It needs no operator and no CRDs. Releases run side by side, each after those that it depends on. One
that has not changed gets no revision. If the command is interrupted, run it again and it resumes.

Secrets and ConfigMaps in the files stand in for the cluster's, and are not written to it. A release
that an operator has is refused. The exit code is 1 if a release fails, or is skipped because its
dependency has failed.`,
		Example: `  windvane apply -f releases/
  windvane apply -f shop.yaml --chart ./charts/shop --set image.tag=pr-12`,
		Args: names(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.run(cmd) },
	}
	a.input.addFlags(cmd)
	a.addFlags(cmd)
	cmd.Flags().StringArrayVar(&a.settings, "set", nil,
		"a `KEY=VALUE` over the Release's own values, written as for helm; may be repeated")
	cmd.Flags().StringArrayVar(&a.options.Approved, "approve", nil,
		"the `id` of a plan that needs approval; may be repeated")
	addLimitFlag(cmd.Flags(), &a.options.Limits)
	return cmd
}

func newDelete() *cobra.Command {
	a := applier{options: apply.Options{Delete: true}}
	cmd := &cobra.Command{
		Use:   "delete -f FILE",
		Short: "Uninstall the Releases in files, with no operator",
		Long: `Uninstall the Releases in the files, each before those that it depends on. Volumes and other data are
kept, unless a Release has deletionPolicy: DeleteAll. A release that is not installed is no error, and
one that an operator has is refused. If the command is interrupted, run it again and it resumes.`,
		Example: "  windvane delete -f releases/",
		Args:    names(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.run(cmd) },
	}
	cmd.Flags().StringArrayVarP(&a.input.files, "filename", "f", nil,
		"a `file` or a folder of manifests, or - for standard input; may be repeated")
	a.addFlags(cmd)
	return cmd
}

func (a *applier) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	a.cluster.addFlags(flags)
	a.cluster.addNamespaceFlag(flags)
	flags.DurationVar(&a.timeout, "timeout", 30*time.Minute,
		"how long the whole command may take, besides each Release's own timeout; 0 means no limit")
	flags.BoolVar(&a.options.Retry, "retry", false, "try again what has failed and was given up, such as a hook")
	flags.Var(flagtype.Namespace(&a.options.SystemNamespace), "system-namespace",
		"the namespace for ledgers (default windvane-system if you may write there, or else each Release's own)")
}

func (a *applier) run(cmd *cobra.Command) error {
	if len(a.input.files) == 0 {
		return usageError(cmd, "name a file with -f")
	} else if a.timeout < 0 {
		return usageError(cmd, "--timeout must not be negative")
	}
	config, namespace, err := a.cluster.load()
	if err != nil {
		return err
	}
	files, err := a.read(cmd, namespace)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	if a.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, a.timeout, fmt.Errorf("not done after --timeout %s", a.timeout))
		defer cancel()
	}
	progress := view.Progress{Out: cmd.OutOrStdout()}
	redraws := view.Terminal(progress.Out)
	a.options.Progress = func(statuses []apply.Status, changed int) {
		if !redraws {
			statuses = statuses[changed : changed+1]
		}
		progress.ShowAll(progressOf(statuses))
	}
	statuses, err := apply.Run(ctx, config, files, a.options)
	if err != nil {
		return err
	}
	return conclude(cmd, statuses, ctx.Err() != nil)
}

func (a *applier) read(cmd *cobra.Command, namespace string) (*apply.Files, error) {
	objects, err := readManifests(cmd, a.input.files)
	if err != nil {
		return nil, err
	}
	files, err := apply.Read(cmd.Context(), objects, namespace)
	if err != nil {
		return nil, err
	} else if files.Len() == 0 {
		return nil, fmt.Errorf("%s has no Release%s", strings.Join(a.input.files, ", "), kindsIn(objects))
	}
	if len(files.Unused) > 0 {
		warn(cmd, []string{fmt.Sprintf("%s acts only on Releases, and leaves these to kubectl: %s",
			cmd.CommandPath(), core.List(files.Unused, ", ", 10))})
	}
	chart, err := a.input.localChart()
	if err != nil {
		return nil, err
	}
	return files, files.Override(chart, a.settings)
}

// progressOf leaves out the releases of which nothing is known yet.
func progressOf(statuses []apply.Status) (headline view.Step, steps []view.Step) {
	succeeded := 0
	headline = view.Step{Name: "Releases", State: "Progressing"}
	for _, s := range statuses {
		if s.State.Succeeded() {
			succeeded++
		} else if s.State == apply.StateFailed {
			headline.State = string(s.State)
		}
		if s.Message != "" {
			steps = append(steps, view.Step{Name: s.Owner.String(), State: string(s.State), Message: s.Message})
		}
	}
	if succeeded == len(statuses) {
		headline.State = "Done"
	}
	headline.Message = fmt.Sprintf("%d of %d have succeeded", succeeded, len(statuses))
	return headline, steps
}

// conclude prints the warnings and the failures whole, since progress is cut to one line for each release.
func conclude(cmd *cobra.Command, statuses []apply.Status, cutShort bool) error {
	var failed []string
	for _, s := range statuses {
		for _, warning := range s.Warnings {
			warn(cmd, []string{fmt.Sprintf("%s: %s", s.Owner, warning)})
		}
		if s.State == apply.StateFailed {
			cmd.PrintErrln(view.Lines(fmt.Sprintf("%s: %s", s.Owner, s.Message)))
		}
		if !s.State.Succeeded() {
			failed = append(failed, s.Owner.Name)
		}
	}
	if len(failed) == 0 {
		return nil
	}
	err := fmt.Errorf("%d of %d releases did not succeed: %s", len(failed), len(statuses), core.List(failed, ", ", 10))
	if cutShort {
		err = fmt.Errorf("%w; run the command again to resume", err)
	}
	return err
}
