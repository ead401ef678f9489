package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/app/releases"
	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/driver"
	"windvane.dev/windvane/internal/kube/cluster"
	"windvane.dev/windvane/internal/store/ledger"
)

// declared is what the cluster's own resources say, as far as the user may read them.
type declared struct {
	specs []core.Spec
	// partial is set if there are Releases that the user may not list.
	partial bool
}

// readDeclared lists the resources of every kind that declares releases. A user who may not list a kind in the whole
// cluster gets those in the namespaces that the files name.
func readDeclared(ctx context.Context, config *rest.Config, f *Files) (found declared, _ error) {
	reader, err := releases.NewReader(config)
	if err != nil {
		return found, err
	}
	defer reader.Close()
	namespaces := []string{metav1.NamespaceAll}
	for _, r := range f.releases {
		namespaces = append(namespaces, r.spec.Owner.Namespace, r.spec.Release.Namespace)
	}
	slices.Sort(namespaces)
	for _, namespace := range slices.Compact(namespaces) {
		entries, err := reader.List(ctx, namespace, "")
		if err != nil && !apierrors.IsForbidden(err) && !releases.IsNotInstalled(err) {
			return found, err
		}
		for _, entry := range entries {
			found.specs = append(found.specs, entry.Spec)
		}
		found.partial = found.partial || slices.Contains(reader.Denied, "releases."+v1.GroupVersion.Group)
		if namespace == metav1.NamespaceAll && len(reader.Denied) == 0 {
			break
		}
	}
	return found, nil
}

// checkOperator refuses a release that a resource in the cluster declares, whether or not its operator is running.
func (d declared) checkOperator(spec *core.Spec) error {
	for _, other := range d.specs {
		if other.Owner == spec.Owner || (other.Claim() == spec.Claim() && other.Controls.HandedTo == "") {
			return fmt.Errorf("an operator has this release: %s is in the cluster; change that with kubectl, "+
				"or first delete it with --cascade=orphan", other.Owner)
		}
	}
	return nil
}

// checkHolders refuses a release that has the ledger of another kind than Release. Such an owner, like a Go program or
// the resource of a watches file, cannot be found by listing.
func checkHolders(
	ctx context.Context, client *cluster.Client, spec *core.Spec, own *core.Ledger, found []core.Holder,
) error {
	if spec.Access.KubeConfig != nil {
		return nil
	}
	holders, err := driver.ProvenHolders(ctx, client, spec.Release, found, core.Evidence{Established: own.Established})
	if err != nil {
		return err
	}
	return driver.CheckHolders(ctx, client, spec, slices.DeleteFunc(holders, func(h core.Holder) bool {
		return h.Owner.GroupKind() == spec.Owner.GroupKind()
	}))
}

// checkDependencies refuses a dependency on a Release that is neither in the files nor in the cluster.
func (d declared) checkDependencies(f *Files, spec *core.Spec) error {
	for _, dependency := range spec.DependsOn {
		inCluster := slices.ContainsFunc(d.specs, func(other core.Spec) bool { return other.Owner == dependency.Owner })
		if dependency.GroupKind() == spec.Owner.GroupKind() && f.find(dependency.Owner) == nil && !inCluster {
			return fmt.Errorf("it depends on %s, which is not in the files; add its file with -f, "+
				"and it gets no revision unless it has changed", dependency.Owner)
		}
	}
	return nil
}

// checkIdentity stands in for the CRD's rules that keep a Release from becoming another Helm release.
func checkIdentity(spec *core.Spec, own *core.Ledger) error {
	sameCluster := (own.Cluster == core.ClusterID{}) == (spec.Access.KubeConfig == nil)
	if own.OnlyClaims() || (own.Release == spec.Release && sameCluster) {
		return nil
	}
	return fmt.Errorf("it was applied as the Helm release %s, and its releaseName, targetNamespace, storageNamespace "+
		"and kubeConfig cannot change; restore them, or give a second release its own metadata.name", own.Release)
}

// checkAuthor is for a user who cannot see every Release. It refuses a release whose newest record Windvane has
// written under another ledger, since that may be an operator's.
func checkAuthor(ctx context.Context, client *cluster.Client, spec *core.Spec, own *core.Ledger) error {
	head, err := driver.ReadHead(ctx, client, spec.Release)
	known := own.Revision(head.Revision) != nil || (own.Plan != nil && own.Plan.Revision.Number == head.Revision)
	if known || !head.ByWindvane {
		return err
	}
	return errors.New("an operator may have this release: another Windvane made its newest revision, and you may " +
		"not list the Releases of all namespaces to find out; ask for that right, or choose another releaseName")
}

// checkDeletion refuses a release that another tool has installed, unless the file names its chart. It may only have
// the same name, and nothing else would show that, since an uninstall fetches no source.
func checkDeletion(ctx context.Context, client *cluster.Client, spec *core.Spec, own *core.Ledger) error {
	if spec.Source.Helm != nil || !own.OnlyClaims() || spec.Access.KubeConfig != nil {
		return nil
	}
	head, err := driver.ReadHead(ctx, client, spec.Release)
	if head.Revision == 0 || head.Uninstalled || head.ByWindvane {
		return err
	}
	return fmt.Errorf("the Helm release %s was not installed by Windvane, and may only have the same name; "+
		"take it over with `windvane apply` first, or use helm uninstall", spec.Release)
}

// check returns all that keeps the command from beginning, so that a mistake in one Release changes no other.
func (b *batch) check(ctx context.Context, found declared) error {
	var ids []core.Identity
	for _, r := range b.files.releases {
		ids = append(ids, r.spec.Release)
	}
	client := b.driver.Home().Client()
	holders, _, err := ledger.Holders(ctx, client.Core, ids...)
	if err != nil {
		return err
	}
	refusals := make([]error, len(b.files.releases))
	var group errgroup.Group
	group.SetLimit(concurrentWork)
	for i, r := range b.files.releases {
		group.Go(func() error {
			if err := b.checkOne(ctx, &r.spec, found, holders[r.spec.Release]); err != nil {
				refusals[i] = fmt.Errorf("%s: %w", r.spec.Owner, err)
			}
			return nil
		})
	}
	_ = group.Wait() // None fails.
	refusals = slices.DeleteFunc(refusals, func(err error) bool { return err == nil })
	if len(refusals) > 1 {
		return fmt.Errorf("%w (%d more Releases are refused too)", refusals[0], len(refusals)-1)
	}
	return errors.Join(refusals...)
}

func (b *batch) checkOne(ctx context.Context, spec *core.Spec, found declared, holders []core.Holder) error {
	client, own := b.driver.Home().Client(), &core.Ledger{}
	entry, err := b.ledgers[spec.Owner.Namespace].Owned(ctx, spec.Owner)
	if entry != nil {
		own = entry.Ledger
	}
	theirs := cmp.Or(found.checkOperator(spec), checkHolders(ctx, client, spec, own, holders))
	err = cmp.Or(theirs, err, checkIdentity(spec, own))
	if err == nil && b.options.Delete {
		err = checkDeletion(ctx, client, spec, own)
	} else if err == nil {
		err = found.checkDependencies(b.files, spec)
	}
	if err == nil && found.partial && spec.Access.KubeConfig == nil {
		err = checkAuthor(ctx, client, spec, own)
	}
	return err
}
