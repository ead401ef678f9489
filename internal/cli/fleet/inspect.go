package fleet

import (
	"context"
	"fmt"
	"log/slog"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/internal/cluster"
	"windvane.dev/windvane/internal/health"
	"windvane.dev/windvane/internal/history"
	"windvane.dev/windvane/internal/manifest"
	"windvane.dev/windvane/internal/release"
	"windvane.dev/windvane/internal/secrecy"
)

const concurrentReads = 8

// Inspect adds to the operator's report the newest record and the health of its
// objects now. What cannot be read becomes a note.
func (r *Reader) Inspect(ctx context.Context, e Entry) Status {
	s := reported(e)
	if remote := e.Intent.Access.KubeConfig; remote != nil {
		s.Notes = append(s.Notes, "objects are not shown: they are in another cluster, that of the kubeconfig in Secret "+remote.Name)
		return s
	}
	switch err := r.inspect(ctx, e, &s); {
	case apierrors.IsForbidden(err):
		s.Notes = append(s.Notes, "objects are not shown: you may not read Helm's records, which are Secrets in namespace "+
			e.Intent.Release.StorageNamespace)
	case err != nil:
		s.Notes = append(s.Notes, "objects are not shown: "+err.Error())
	}
	return s
}

// Records lists a release's records.
func (r *Reader) Records(ctx context.Context, id release.Identity) (_ *history.Store, err error) {
	if r.connection == nil {
		if r.connection, err = cluster.Connect(r.config, health.Judge{}, slog.New(slog.DiscardHandler)); err != nil {
			return nil, err
		}
	}
	if err := r.connection.Ready(ctx); err != nil {
		return nil, err
	}
	store := history.Open(r.connection.Client(), nil, id)
	return store, store.List(ctx)
}

// Close ends what [Reader.Records] and [Reader.Inspect] have started.
func (r *Reader) Close() {
	if r.connection != nil {
		r.connection.Close()
	}
}

func (r *Reader) inspect(ctx context.Context, e Entry, s *Status) error {
	if e.Report.Revision == 0 && !e.Intent.Succession.Claimed { // Any record of this name is someone else's.
		return nil
	}
	store, err := r.Records(ctx, e.Intent.Release)
	if err != nil {
		return err
	}
	client := r.connection.Client()
	if store.Head().Revision == 0 {
		return fmt.Errorf("Helm's records are gone from namespace %s", e.Intent.Release.StorageNamespace)
	}
	record, err := store.Get(ctx, store.Head().Revision)
	if err != nil {
		return err
	}
	if record.Revision != s.Revision.Number {
		s.Revision = Revision{Number: record.Revision, Chart: record.ChartInfo()}
	}
	revision, err := manifest.Read(manifest.Rendered{Manifest: record.Manifest}, e.Intent.Release.Namespace, client.APIs())
	in := secrecy.InputsOf(&e.Intent, func(release.ValuesRef) []byte { return nil }) // the record says what is secret in it
	filter := in.Filter(in.Read(record.Secrecy(revision)))
	s.Revision.Status, s.Revision.Updated = record.Info.Status.String(), record.Info.LastDeployed
	s.Revision.Cause = filter.Text(record.Info.Description)
	if err != nil { // The cause may quote a Secret.
		return fmt.Errorf("the manifest of revision %d cannot be parsed", record.Revision)
	}
	if len(revision.Defined) > 0 {
		r.connection.Rediscover() // for the next look, since those kinds may be new
	}
	rules, err := health.Compile(e.Intent.Health, r.Limits)
	if err != nil {
		s.Notes = append(s.Notes, "the release's health rules are not used: "+err.Error())
	}
	s.Objects = make([]Object, len(revision.Objects))
	var group errgroup.Group
	group.SetLimit(concurrentReads)
	for i, object := range revision.Objects {
		group.Go(func() error {
			s.Objects[i].Ref = object.Ref()
			s.Objects[i].Health, s.Objects[i].Cause = examine(ctx, client, rules, object.Ref())
			return nil
		})
	}
	err = group.Wait()
	for i := range s.Objects {
		s.Objects[i].Cause = filter.Text(s.Objects[i].Cause)
	}
	return err
}

func examine(ctx context.Context, client *cluster.Client, rules health.Rules, ref release.Ref) (state, cause string) {
	live, err := client.Get(ctx, ref)
	switch {
	case apierrors.IsForbidden(err):
		return "Unknown", "you may not read it"
	case err != nil:
		return "Unknown", err.Error()
	case live == nil && ref.RunsOnce():
		return "Gone", "it may have finished and been cleaned up"
	case live == nil:
		return "Missing", ""
	case live.GetDeletionTimestamp() != nil:
		return "Deleting", ""
	}
	var judged cluster.Health
	if rule, ok := rules.For(ref.GroupKind()); ok {
		judged = rule.Assess(ctx, live)
	} else if (health.Judge{}).NeedsStatus(ref.GroupKind()) {
		judged = health.Judge{}.Assess(live)
	}
	switch judged.State {
	case cluster.Healthy:
		return "Healthy", ""
	case cluster.Succeeded:
		return "Succeeded", ""
	}
	switch diagnosis := health.Diagnose(ctx, client, live, judged); {
	case judged.State == cluster.Failed:
		return "Failed", diagnosis.Cause
	case diagnosis.Fault:
		return "Unhealthy", diagnosis.Cause
	default:
		return "Progressing", diagnosis.Cause
	}
}
