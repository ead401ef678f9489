package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"helm.sh/helm/v4/pkg/chart/common"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/app/preview"
	"windvane.dev/windvane/internal/app/view"
	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/limits"
	"windvane.dev/windvane/internal/dialect"
	"windvane.dev/windvane/internal/inputs/render"
	"windvane.dev/windvane/internal/kube/flagtype"
)

func newRender() *cobra.Command {
	var (
		proposed    fileFlags
		namespace   string
		kubeVersion = common.DefaultCapabilities.KubeVersion.Version
		apis        []string
		limitSet    limits.Set
	)
	cmd := &cobra.Command{
		Use:   "render -f FILE [--checkout DIR]",
		Short: "Print the objects of a release, with no cluster",
		Long: `Fetch the source of each release that the files declare, and print what a first install would
make: CRDs, objects and hooks. Secrets and ConfigMaps that a release refers to must be among the
files. The template function lookup finds nothing. The chart's own Secrets are printed as they are.
A ReleaseSet's members are rendered one by one; its clusters' Secrets or its Namespaces must be among the files.
With --checkout, a git work tree stands in for its origin, and the Releases that a release makes
are rendered too, with the ConfigMaps and Secrets that the others make.`,
		Example: `  windvane render -f shop.yaml
  windvane render -f shop.yaml -f values-secret.yaml --chart ./charts/shop
  windvane render -f clusters/prod/root.yaml --checkout .`,
		Args: names(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			version, err := common.ParseKubeVersion(kubeVersion)
			if len(proposed.files) == 0 {
				return usageError(cmd, "name a file with -f")
			} else if err != nil {
				return usageError(cmd, "--kube-version must be a version, such as 1.34.0")
			}
			capabilities := render.Capabilities{
				Version: version.Version, Major: version.Major, Minor: version.Minor,
				APIVersions: slices.Concat(common.DefaultVersionSet, apis),
			}
			previewer, done, err := proposed.openPreviewer(cmd, nil, "", limitSet)
			if err != nil {
				return err
			}
			defer done()
			change, err := proposed.change(cmd, dialect.Known(), cmp.Or(namespace, "default"), v1.SystemNamespace)
			if err != nil {
				return err
			}
			ctx := cmd.Context()
			if proposed.checkout == "" && hasOneRelease(change) {
				ctx = render.AsLastWork(ctx)
			}
			all, err := previewer.Render(ctx, change, capabilities)
			if err != nil {
				return err
			}
			return printRendered(cmd, all, proposed.checkout != "")
		},
	}
	proposed.addFlags(cmd)
	proposed.addCheckoutFlags(cmd)
	addLimitFlag(cmd.Flags(), &limitSet)
	cmd.Flags().VarP(flagtype.Namespace(&namespace), "namespace", "n",
		`the namespace for resources that set none (default the namespace "default")`)
	cmd.Flags().StringVar(&kubeVersion, "kube-version", kubeVersion, "the `version` of Kubernetes that templates see")
	cmd.Flags().StringSliceVar(&apis, "api-versions", nil,
		"more APIs that templates see, such as monitoring.coreos.com/v1")
	return cmd
}

// hasOneRelease says whether the files declare exactly one release, and no set of them.
func hasOneRelease(change preview.Change) bool {
	declaring := slices.DeleteFunc(slices.Clone(change.Objects), func(o *unstructured.Unstructured) bool {
		return !preview.Declares(change.Dialects, o)
	})
	return len(declaring) == 1 && declaring[0].GroupVersionKind().GroupKind() != core.KindReleaseSet
}

// printRendered reports the errors of all releases. Unless partial is set, it prints nothing if there is one.
func printRendered(cmd *cobra.Command, all []preview.Rendered, partial bool) error {
	var exit error
	for _, release := range all {
		if release.Err != nil {
			printFailure(cmd, release.Resource, release.Err.Error())
			exit = exitCode(1)
		} else {
			warn(cmd, release.Warnings)
		}
	}
	if exit != nil && !partial {
		return exit
	}
	text := bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10)
	named := partial || slices.ContainsFunc(all, func(r preview.Rendered) bool { return r.Output == nil })
	for _, release := range all {
		if release.Err != nil || release.Output == nil {
			continue
		} else if named {
			fmt.Fprintf(text, "---\n# %s\n", view.Line(release.Resource.String()))
		}
		writeRendered(text, release.Output)
	}
	return cmp.Or(text.Flush(), exit)
}

// writeRendered has the form of `helm template --include-crds`.
func writeRendered(text io.Writer, out *render.Output) {
	document := func(source, content string) {
		fmt.Fprintf(text, "---\n# Source: %s\n%s\n", source, strings.TrimSpace(content))
	}
	for _, crd := range out.CRDs {
		document(crd.Name, string(crd.Data))
	}
	if manifest := strings.TrimSpace(out.Manifest); manifest != "" {
		fmt.Fprintln(text, manifest)
	}
	for _, hook := range out.Hooks {
		document(hook.Path, hook.Manifest)
	}
}
