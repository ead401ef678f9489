package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/internal/app/releases"
)

// targets holds the flags of a command for one release by its name, or for all that have some labels.
type targets struct {
	connection
	selector string
	all      bool
}

func (t *targets) addFlags(cmd *cobra.Command) {
	t.connection.addFlags(cmd.Flags())
	t.addNamespaceFlag(cmd.Flags())
	cmd.Flags().StringVarP(&t.selector, "selector", "l", "",
		"act on all releases with these labels, instead of one named release")
	cmd.Flags().BoolVarP(&t.all, "all-namespaces", "A", false, "with --selector, select releases in all namespaces")
}

// each calls act for the named release, or for every release that the selector matches. It continues after an error.
func (t *targets) each(cmd *cobra.Command, args []string, act func(*releases.Reader, releases.Entry) error) error {
	switch {
	case (len(args) == 0) == (t.selector == ""):
		return usageError(cmd, "name a release, or select some with -l")
	case len(args) > 0 && t.all:
		return usageError(cmd, "-A goes with -l; give a release's namespace with -n")
	case len(args) > 0:
		return t.with(cmd, args[0], act)
	}
	reader, namespace, err := t.reader()
	if err != nil {
		return err
	}
	defer reader.Close()
	if t.all {
		namespace = ""
	}
	entries, err := reader.List(cmd.Context(), namespace, t.selector)
	if err == nil && len(entries) == 0 {
		return fmt.Errorf("no release has the labels %s", t.selector)
	}
	for _, entry := range entries {
		err = errors.Join(err, act(reader, entry))
	}
	return err
}

func newSync() *cobra.Command {
	var (
		t     targets
		f     follower
		force bool
	)
	cmd := &cobra.Command{
		Use:   "sync NAME",
		Short: "Fetch a release's source now, and retry whatever has failed",
		Long: `Fetch a release's source now, and retry whatever has failed. If you name one release, the command
then waits until it is ready, provided that its kind's status acknowledges sync requests.`,
		Example: `  windvane sync shop
  windvane sync shop --force
  windvane sync -l tier=web -A`,
		Args: names(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return t.each(cmd, args, func(reader *releases.Reader, entry releases.Entry) error {
				isHandled, err := reader.Editor().Sync(cmd.Context(), entry, force)
				if err != nil {
					return err
				}
				fmt.Fprintf(cmd.OutOrStdout(), "Asked for a sync of %s.\n", entry.Spec.Owner)
				if len(args) == 0 {
					return nil
				}
				return f.follow(cmd, reader, entry, isHandled)
			})
		},
	}
	t.addFlags(cmd)
	f.addFlags(cmd)
	cmd.Flags().BoolVar(&force, "force", false,
		"create a revision even if nothing has changed; this also accepts a downgrade, and a takeover that drops values")
	return cmd
}

func newSuspend() *cobra.Command {
	var (
		t        targets
		reason   string
		duration time.Duration
	)
	cmd := &cobra.Command{
		Use:   "suspend NAME",
		Short: "Stop upgrading and healing a release",
		Long: "Stop upgrading and healing a release. This sets an annotation, " +
			"so applying the spec from git does not undo it.",
		Example: `  windvane suspend shop --reason "restoring the database" --for 2h`,
		Args:    names(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("for") && duration < time.Second {
				return usageError(cmd, "--for must be at least 1s")
			}
			return t.each(cmd, args, func(reader *releases.Reader, entry releases.Entry) error {
				err := reader.Editor().Suspend(cmd.Context(), entry, cmp.Or(reason, "no reason was given"), duration)
				if err != nil {
					return err
				}
				until := "until it is resumed"
				if duration > 0 {
					until = "for " + duration.String()
				}
				fmt.Fprintf(cmd.OutOrStdout(), "Suspended %s %s.\n", entry.Spec.Owner, until)
				return nil
			})
		},
	}
	t.addFlags(cmd)
	cmd.Flags().StringVar(&reason, "reason", "", "the reason for the suspension, which is shown in the status")
	cmd.Flags().DurationVar(&duration, "for", 0, "resume automatically after this long")
	return cmd
}

func newResume() *cobra.Command {
	var t targets
	cmd := &cobra.Command{
		Use:   "resume NAME",
		Short: "Resume a release that is suspended, or pinned by a rollback",
		Long: `Resume a release that is suspended, or pinned by a rollback. This does not change spec.suspend:
if that is true, the command fails and tells you.`,
		Example: "  windvane resume shop",
		Args:    names(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return t.each(cmd, args, func(reader *releases.Reader, entry releases.Entry) error {
				if err := reader.Editor().Resume(cmd.Context(), entry); err != nil {
					return err
				}
				fmt.Fprintf(cmd.OutOrStdout(), "%s follows its spec again.\n", entry.Spec.Owner)
				return nil
			})
		},
	}
	t.addFlags(cmd)
	return cmd
}

func newRollback() *cobra.Command {
	var (
		cluster connection
		f       follower
	)
	cmd := &cobra.Command{
		Use:   "rollback NAME [REVISION]",
		Short: "Roll a release back to an earlier revision, and pin it there",
		Long: `Roll a release back to a revision, by default the last good one before the newest. The release
stays pinned to that revision, whatever its spec says, until you resume it.

For releaseset/NAME, the members that the last rollout reached return to what they ran before.`,
		Example: `  windvane rollback shop
  windvane rollback shop 3
  windvane rollback releaseset/ingress`,
		Args: names(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			target := 0
			if len(args) == 2 {
				target, _ = strconv.Atoi(args[1])
				if target < 1 {
					return usageError(cmd, fmt.Sprintf("%q is not a revision; `windvane history` lists them", args[1]))
				}
			}
			return cluster.with(cmd, args[0], func(reader *releases.Reader, entry releases.Entry) error {
				if entry.Set != nil && target != 0 {
					return usageError(cmd, "a set has no revisions, and goes back one change: leave out "+args[1])
				} else if entry.Set != nil {
					rollback, err := reader.Editor().RollBackSet(cmd.Context(), entry)
					if err != nil {
						return err
					}
					fmt.Fprintf(cmd.OutOrStdout(), "Pinned %s to what its members ran before, until `windvane resume`.\n",
						entry.Spec.Owner)
					return f.followRollback(cmd, entry.Spec.Owner, rollback)
				}
				if target != 0 {
					warning, err := reader.Editor().RollbackTargets(cmd.Context(), entry).Check(cmd.Context(), target)
					if err != nil {
						return err
					} else if warning != "" {
						fmt.Fprintf(cmd.ErrOrStderr(), "Warning: %s.\n", warning)
					}
				}
				target, isHandled, err := reader.Editor().RollBack(cmd.Context(), entry, target)
				if err != nil {
					return err
				}
				fmt.Fprintf(cmd.OutOrStdout(), "Pinned %s to revision %d, until `windvane resume`.\n",
					entry.Spec.Owner, target)
				return f.follow(cmd, reader, entry, isHandled)
			})
		},
	}
	cluster.addFlags(cmd.Flags())
	cluster.addNamespaceFlag(cmd.Flags())
	f.addFlags(cmd)
	return cmd
}
