package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/execute/apply"
	"windvane.dev/windvane/internal/inputs/render"
	"windvane.dev/windvane/internal/kube/manifest"
	"windvane.dev/windvane/internal/store/ledger"
)

// Question is about one release, whose resource need not be in the cluster. Answering it writes nothing.
type Question struct {
	Request Request
	// StandIns take the place of Secrets and ConfigMaps. With no cluster there are no others. Those under
	// the key of a Release that does not exist are its outputs, as JSON.
	StandIns map[core.Key]map[string][]byte
	// Former are the references to values that the resource has in the cluster. Their secrets are masked too.
	Former []core.ValuesRef
	// Others is nil if the release is the only one that changes.
	Others Others
	// SameSpec says that the spec is the one that the operator has.
	SameSpec bool
	// Placeholders lets made-up values stand in for encrypted ones, if the asker may not read the key.
	Placeholders bool

	// ofRecords says that the answer needs no other release's ledger.
	ofRecords bool
}

// inspect calls answer with a new run, until that no longer waits for a fetch. It returns notes on the answer.
func (s *Standalone) inspect(ctx context.Context, q Question, answer func(*Run) error) (notes []string, err error) {
	// The question is what the spec itself leads to, whatever would delay or divert that.
	spec := new(*q.Request.Spec)
	if err := compileDependencies(spec.DependsOn); err != nil {
		return nil, core.AsProblem(err, core.ReasonInvalidSpec)
	}
	spec.Metadata.Deleted, spec.DependsOn, spec.Selection.Turn = time.Time{}, nil, core.TurnGiven
	spec.Controls = core.Controls{
		Pin: spec.Controls.Pin, Force: spec.Controls.Force, Renew: spec.Controls.Renew, NoDelay: true,
	}
	q.Request.Spec, q.Request.Resource.Status.Holds.Plan = spec, core.HeldPlan{}

	release, woken, done := s.Open(spec.Owner)
	defer done()
	release.renderer = renderer{wait: core.Forever, twice: true}
	release.actions.InConfigMaps = true
	release.decryptor = decryptor{onDemand: true, placeholders: q.Placeholders}
	release.references.standIns = q.StandIns
	release.references.former = slices.DeleteFunc(slices.Clone(q.Former), func(ref core.ValuesRef) bool {
		return ref.Kind != core.KindSecret.Kind
	})
	release.others, release.references.shared = q.Others, &s.reads
	if release.ledgers, err = s.ledgersFor(ctx, q); apierrors.IsForbidden(err) {
		notes = append(notes, "you may not read the operator's ledgers, so this goes by Helm's records alone")
	} else if err != nil {
		return nil, err
	}
	for {
		r := release.NewRun(q.Request)
		r.explainDenial = func(err error) *core.Problem { return explainOwnDenial(spec, err) }
		if err := answer(r); err == nil {
			return notes, nil
		} else if !core.HasReason(err, core.ReasonProgressing) {
			return nil, asEncryptedError(r, r.Explain(ctx, err))
		}
		if err := Sleep(ctx, woken, r.state.Conclusion.Requeue.At); err != nil {
			return nil, err
		}
	}
}

// ReadAhead begins to read the ledgers, which every preview needs. Call wait before closing the driver.
func (s *Standalone) ReadAhead(ctx context.Context) (wait func()) {
	var reading sync.WaitGroup
	reading.Go(func() { _, _ = s.readLedgers(ctx) }) // Each question reports the error.
	return reading.Wait
}

func (s *Standalone) ledgersFor(ctx context.Context, q Question) (*ledger.Store, error) {
	if home := s.Home(); q.ofRecords && home != nil && s.namespace != "" {
		if own := ledger.LoadOwn(ctx, home.Client().Core.Secrets(s.namespace), q.Request.Spec); own != nil {
			return own, nil
		}
	}
	return s.readLedgers(ctx)
}

// readLedgers reads the ledgers once, for all questions. Even with an error it returns a store.
func (s *Standalone) readLedgers(ctx context.Context) (*ledger.Store, error) {
	read := &s.ledgers
	read.once.Do(func() {
		read.store = ledger.None()
		if home := s.Home(); home != nil && s.namespace != "" {
			read.store, read.err = ledger.LoadReadOnly(ctx, home.Client().Core.Secrets(s.namespace))
		}
	})
	return read.store, read.err
}

// readOnlyLedgers is the result of [Standalone.readLedgers].
type readOnlyLedgers struct {
	once  sync.Once
	store *ledger.Store
	err   error
}

// explainOwnDenial words a lack of rights that is the asker's own. It returns nil for one that the operator would
// meet too, which is that of the release's account or kubeconfig.
func explainOwnDenial(spec *core.Spec, err error) *core.Problem {
	denial := func(code core.Code, format string, args ...any) *core.Problem {
		return core.AsProblem(code.Mark(fmt.Errorf(format, args...)), core.ReasonRefused)
	}
	access := spec.Access
	own := access.KubeConfig == nil && access.ServiceAccount == ""
	if _, reference := errors.AsType[referenceError](err); reference {
		own = access.Trusted || access.ServiceAccount == ""
	}
	_, records := errors.AsType[recordsError](err)
	switch impersonation := strings.Contains(err.Error(), "cannot impersonate resource"); {
	case impersonation:
		return denial(codeMayNotImpersonate, "you may not read Helm's records as the service account %s/%s, "+
			"which the release uses; that takes the verb impersonate on it", spec.Owner.Namespace,
			access.ServiceAccount)
	case own && records:
		return denial(CodeAskerDenied,
			"you may not read Helm's records, which are Secrets in namespace %s; "+
				"that takes only the verbs get and list", spec.Release.StorageNamespace)
	case own:
		return denial(CodeAskerDenied, "you may not read all that this needs: %s", err)
	}
	return nil
}

// recordsError is a failure to list Helm's records.
type recordsError struct{ error }

func (e recordsError) Unwrap() error { return e.error }

// runWhileFine runs the loop until stop says so, and returns the first problem if there is one before that.
func runWhileFine(ctx context.Context, r *Run, stop func(core.Operation) bool) (core.Operation, error) {
	problem := func() *core.Problem {
		findings := &r.state.Findings
		return cmp.Or(findings.Failure, findings.Invalid, r.state.Wanted.Problem, findings.Blocker)
	}
	operation, err := r.runUntil(ctx, func(next core.Operation) bool { return problem() != nil || stop(next) })
	if err == nil && problem() != nil {
		return nil, problem()
	}
	return operation, err
}

// openRecords connects, and lists Helm's records. An asker who may not read them is told so before anything is
// fetched. Any other failure to list comes again where the records are needed.
func openRecords(ctx context.Context, r *Run) error {
	if _, err := runWhileFine(ctx, r, func(core.Operation) bool { return r.state.Connected }); err != nil {
		return err
	}
	if err := r.target.Records.Store.List(ctx); apply.IsRBACDenied(err) {
		namespace := core.NewRef(core.KindNamespace.WithVersion("v1"), "", r.spec.Release.StorageNamespace)
		if live, err := r.target.Writer.Client.Get(ctx, namespace); live == nil && err == nil {
			r.target.Records.Store.NoNamespace = true // Nobody can have a Role there yet.
			return nil
		}
		if problem := r.explainDenial(recordsError{err}); problem != nil {
			return problem
		}
	}
	return nil
}

// Rendered is a render, with the warnings about its inputs.
type Rendered struct {
	*render.Output
	Warnings []string
	// Revision is nil if the output cannot be parsed.
	Revision *manifest.Revision
	// Outputs has, as JSON, those that can be worked out from the manifests.
	Outputs map[string][]byte
}

// Render renders a release as a first install on a cluster with these capabilities. It masks nothing.
func (s *Standalone) Render(
	ctx context.Context, q Question, capabilities render.Capabilities,
) (out Rendered, err error) {
	_, err = s.inspect(ctx, q, func(r *Run) error {
		r.spec.Policy = r.spec.PolicyFor(core.Install)
		if wanted, err := readInputs(ctx, r, core.ReadInputs{}); err != nil {
			return err
		} else if wanted.Problem != nil {
			return wanted.Problem
		}
		input, err := renderInput(r, withSettings(r.spec, renderKey{revision: 1}))
		if err != nil {
			return err
		}
		input.Cluster, out.Warnings = capabilities, inputWarnings(r)
		if out.Output, err = r.config.Renderer.Render(ctx, input); err != nil {
			return err
		}
		// Output that does not parse is shown all the same, to whoever is looking for the mistake.
		text := manifest.Rendered{Manifest: out.Manifest, Hooks: out.Hooks}
		for _, crd := range out.CRDs {
			text.CRDs = append(text.CRDs, core.File{Name: crd.Name, Data: manifest.WithoutSchemas(crd.Data)})
		}
		if revision, err := manifest.Read(text, input.Namespace, manifest.Unscoped{}); err == nil {
			out.Revision = revision
			out.Outputs, err = forecastOutputs(ctx, r, Effect{Revision: revision})
			return cmp.Or(revision.Within(r.config.Limits), err)
		}
		return nil
	})
	return out, err
}
