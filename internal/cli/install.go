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
	)
	cmd := &cobra.Command{
		Use:   "install --crds-only",
		Short: "Prepare a cluster for the operator",
		Long: `Apply the operator's namespace, the Release CRD and the admission policy that keeps
a Release's author from gaining rights, and wait until they take effect.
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
			return install.CRDs(cmd.Context(), cfg, namespace, cmd.OutOrStdout())
		},
	}
	cluster.addFlags(cmd.Flags())
	addSystemNamespaceFlag(cmd.Flags(), &namespace)
	cmd.Flags().BoolVar(&crdsOnly, "crds-only", false, "install the namespace, the CRD and the admission policy, and no operator")
	return cmd
}
