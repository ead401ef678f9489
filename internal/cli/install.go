package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/internal/install"
)

func newInstall() *cobra.Command {
	var (
		cluster   connection
		namespace string
		crdsOnly  bool
		serve     []string
	)
	cmd := &cobra.Command{
		Use:   "install --crds-only",
		Short: "Prepare a cluster for the operator",
		Long: `Apply the operator's namespace, its CRDs and the admission policies that keep
a resource's author from gaining rights, and wait until they take effect.
Run it again after upgrading Windvane.`,
		Example: "  windvane install --crds-only --context staging",
		Args:    names(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !crdsOnly {
				return errors.New("installing the operator into the cluster is not offered: " +
					"use `windvane install --crds-only`, then start the operator with `windvane run`")
			}
			cfg, _, err := cluster.load()
			if err != nil {
				return err
			}
			return install.CRDs(cmd.Context(), cfg, namespace, cmd.OutOrStdout(), serve...)
		},
	}
	cluster.addFlags(cmd.Flags())
	addSystemNamespaceFlag(cmd.Flags(), &namespace)
	cmd.Flags().BoolVar(&crdsOnly, "crds-only", false, "install the namespace, the CRDs and the admission policies, and no operator")
	addServeFlag(cmd.Flags(), &serve, "add the CRDs of other tools, where the cluster lacks them")
	return cmd
}
