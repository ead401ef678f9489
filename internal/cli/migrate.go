package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"windvane.dev/windvane/internal/cli/view"
	"windvane.dev/windvane/internal/migrate"
	"windvane.dev/windvane/internal/release"
)

// migration is what the flags of `windvane migrate` set.
type migration struct {
	cluster       connection
	tools         oldTools
	files         []string
	all, handOver bool
	selector      string
	timeout       time.Duration
}

func newMigrate() *cobra.Command {
	var m migration
	cmd := &cobra.Command{
		Use:   "migrate [[KIND/]NAME...]",
		Short: "Turn other tools' resources into Releases",
		Long: `Print a Release for each resource of Flux v1, Flux v2, RukPak or an Operator SDK project,
below comments that say what it cannot carry over. That changes nothing.

With --hand-over, create the Releases and move each live release to its own, with no new
revision. The old resource can then be deleted. After an interruption, run it again.`,
		Example: `  # See what a cluster's resources, or a folder of manifests, would become
  windvane migrate -A
  windvane migrate -f clusters/prod > releases.yaml

  # Move one release
  windvane migrate -n team-a shop --hand-over`,
		RunE: func(cmd *cobra.Command, names []string) error {
			selector, err := labels.Parse(m.selector)
			switch {
			case err != nil:
				return usageError(cmd, "--selector: "+err.Error())
			case m.handOver && len(m.files) > 0:
				return usageError(cmd, "--hand-over moves the resources in the cluster, so it takes no --filename")
			case m.all && len(m.files) > 0:
				return usageError(cmd, "--all-namespaces is for a cluster; all of a file is read")
			}
			return m.run(cmd, migrate.Choice{Names: names, Selector: selector})
		},
	}
	flags := cmd.Flags()
	m.cluster.addFlags(flags)
	m.cluster.addNamespaceFlag(flags)
	flags.StringArrayVarP(&m.files, "filename", "f", nil, "read a `file`, a folder or - in place of the cluster; may be repeated")
	flags.BoolVarP(&m.all, "all-namespaces", "A", false, "take the resources of all namespaces, and those that are in none")
	flags.StringVarP(&m.selector, "selector", "l", "", "take only the resources with these labels, such as tier=web")
	flags.BoolVar(&m.handOver, "hand-over", false, "create the Releases, and move the live releases to them")
	flags.DurationVar(&m.timeout, "timeout", 5*time.Minute, "how long to wait for the Releases to take over")
	m.tools.addFlags(flags)
	return cmd
}

func (m *migration) run(cmd *cobra.Command, choice migrate.Choice) error {
	ctx, out, diagnostics := cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	var (
		stock migrate.Stock
		live  *migrate.Cluster
	)
	tools, err := m.tools.list()
	if err != nil {
		return err
	}
	cfg, namespace, err := m.cluster.load()
	if len(m.files) > 0 { // they need no cluster
		files := &migrate.Files{Namespace: cmp.Or(m.cluster.namespace, namespace, "default"), ClusterScoped: clusterScoped}
		for _, name := range m.files {
			if err := files.Read(name, cmd.InOrStdin()); err != nil {
				return err
			}
		}
		stock = files
	} else {
		if err == nil {
			live, err = migrate.Connect(ctx, cfg)
		}
		if err != nil {
			return err
		}
		defer live.Close()
		if m.all {
			namespace = ""
		}
		stock = live.Stock(ctx, migrate.Scope{Namespace: namespace, Unnamespaced: m.all || len(choice.Names) > 0, Hidden: func(kind string) {
			fmt.Fprintf(diagnostics, "You may not list %s, so those are left out.\n", kind)
		}})
	}
	plans, err := migrate.Plans(stock, tools, choice)
	switch {
	case err != nil:
		return err
	case len(plans) == 0 && live != nil && !m.all:
		fmt.Fprintf(diagnostics, "Nothing to migrate in namespace %s. To look in all namespaces, add -A; an Operator SDK project's kinds need --watches-file.\n", namespace)
	case len(plans) == 0:
		fmt.Fprintln(diagnostics, "Nothing to migrate. An Operator SDK project's kinds need --watches-file.")
	case m.handOver:
		return handOver(ctx, live, plans, m.timeout, out)
	}
	return printPlans(plans, out, diagnostics)
}

func printPlans(plans []*migrate.Plan, out, diagnostics io.Writer) error {
	var untranslated, unfinished []string
	for _, plan := range plans {
		fmt.Fprintf(out, "---\n# From %s\n", view.Line(plan.Old))
		printLosses(out, "# ", plan)
		if plan.Release == nil {
			untranslated = append(untranslated, plan.Old+": "+plan.Blocker().Text)
			continue
		} else if plan.Blocker() != nil {
			unfinished = append(unfinished, plan.Old)
		}
		if err := view.Data(out, "yaml", plan.Manifest()); err != nil {
			return err
		}
	}
	for _, old := range unfinished {
		fmt.Fprintf(diagnostics, "The Release for %s is unfinished: see its TODO.\n", view.Line(old))
	}
	if len(untranslated) > 0 {
		return errors.New("no Release for " + release.List(untranslated, "; ", 3))
	}
	return nil
}

func printLosses(out io.Writer, prefix string, plan *migrate.Plan) {
	for _, note := range plan.Notes {
		heading := "Note"
		if note.Blocks {
			heading = "TODO"
		}
		fmt.Fprintf(out, "%s%s: %s\n", prefix, heading, view.Line(note.Text))
	}
}

// handOver begins all moves before it waits for any, and lets none stop another.
func handOver(ctx context.Context, live *migrate.Cluster, plans []*migrate.Plan, timeout time.Duration, out io.Writer) error {
	var begun []*migrate.HandOver
	for _, plan := range plans {
		if move, err := live.Begin(ctx, plan); err != nil {
			fmt.Fprintf(out, "%s: not handed over: %s\n", view.Line(plan.Old), view.Line(err.Error()))
		} else {
			begun = append(begun, move)
		}
	}
	done, deadline := 0, time.Now().Add(timeout)
	for _, move := range begun {
		revision, err := move.Finish(ctx, deadline)
		switch old := view.Line(move.Old); {
		case err != nil:
			fmt.Fprintf(out, "%s: unfinished: %s\n", old, view.Line(err.Error()))
			continue
		case revision == 0:
			fmt.Fprintf(out, "%s: can be deleted: %s is suspended, and takes over when it is resumed\n", old, move.Heir())
		default:
			fmt.Fprintf(out, "%s: can be deleted: %s has the release, at revision %d\n", old, move.Heir(), revision)
		}
		if done++; move.Created {
			printLosses(out, "  ", move.Plan)
		}
	}
	if done < len(plans) {
		return fmt.Errorf("%d of %d releases were handed over; mend the others, and run this again", done, len(plans))
	}
	return nil
}
