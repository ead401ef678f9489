package releaseset

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/inputs/source"
	"windvane.dev/windvane/internal/kube/cluster"
	"windvane.dev/windvane/internal/kube/resources"
	"windvane.dev/windvane/internal/promotion/fleet"
	"windvane.dev/windvane/internal/promotion/fleet/generate"
)

// sourceKinds has the kind under which a set follows its sources for each purpose.
var sourceKinds = map[generate.Purpose]string{
	generate.ForGenerators: "ReleaseSetGenerator", generate.ForMembers: fleet.Kind.GVK.Kind,
}

// SourceKinds returns the kinds of the owners that [Controller.SourceChanged] is for.
func SourceKinds() (kinds []schema.GroupKind) {
	for _, kind := range sourceKinds {
		kinds = append(kinds, schema.GroupKind{Group: v1.GroupVersion.Group, Kind: kind})
	}
	return kinds
}

var inputBackoff = core.Exponential{First: time.Second, Max: cluster.PollInterval}

// inputs implements [generate.Inputs] with watches and polls, and makes a new offer only when one of them has changed.
type inputs struct {
	config     *Config
	owner      core.Owner
	background *background
	// stale is set by whatever may have changed the offer.
	stale atomic.Bool
	wake  func()

	watches    map[generate.Query]*resources.Watch
	polls      map[string]*poll
	references *cluster.Subscription

	// last is the last offer, or the problem with it, and key is the version of the set that it is for.
	last    *fleet.Offer
	problem *core.Problem
	key     string
	// reads has the commits that the last offer was made from, also while there is a problem.
	reads    []core.GitRead
	force    core.ForceMemory
	failures int
	// retryAt is when to make the offer again, because a request has failed or something cannot be watched.
	retryAt time.Time
	// notBefore is a time that the generators' answers must be newer than.
	notBefore time.Time

	round round
}

// round is the state of making one offer.
type round struct {
	account *cluster.Client
	sync    string
	queries map[generate.Query]bool
	polls   map[string]bool
	data    map[core.Key]map[string][]byte
	allowed map[schema.GroupResource]bool
	reads   []core.GitRead
	failed  bool
}

func newInputs(config *Config, owner core.Owner, b *background, wake func()) *inputs {
	in := &inputs{
		config: config, owner: owner, background: b, wake: wake,
		watches: map[generate.Query]*resources.Watch{}, polls: map[string]*poll{},
	}
	in.references = config.Home.Subscribe(in.changed)
	return in
}

func (in *inputs) changed() {
	in.stale.Store(true)
	in.wake()
}

// askAgainAfter has the generators that are polled asked again, unless they were for that time.
func (in *inputs) askAgainAfter(t time.Time) {
	if t.After(in.notBefore) {
		in.notBefore = t
		in.stale.Store(true)
	}
}

// offer returns the set's offer, or why there is none.
func (in *inputs) offer(
	ctx context.Context, set *fleet.Set, resource *v1.ReleaseSet, account *cluster.Client, pins map[string]fleet.Pin,
) (*fleet.Offer, *core.Problem) {
	key := fmt.Sprint(resource.UID, resource.Generation, set.Controls.Sync, "/", set.Controls.Force)
	due := !in.retryAt.IsZero() && !time.Now().Before(in.retryAt)
	if !in.stale.Swap(false) && key == in.key && !due {
		return in.last, in.problem
	}
	in.round = round{
		account: account, sync: set.Controls.Sync, queries: map[generate.Query]bool{}, polls: map[string]bool{},
		data: map[core.Key]map[string][]byte{}, allowed: map[schema.GroupResource]bool{},
	}
	options := generate.Options{Sources: in.config.SourcesOf, Pins: pins}
	offer, err := generate.Offer(ctx, set, in, options)
	if err == nil && in.force.Override(offer.SourceProblem, set.Controls.Force) != offer.SourceProblem {
		options.AllowLower = true
		offer, err = generate.Offer(ctx, set, in, options)
	}
	in.last, in.problem, in.key = offer, core.AsProblem(err, fleet.ReasonGeneratorFailed), key
	in.endRound(ctx)
	return in.last, in.problem
}

// endRound stops the watches and polls that the offer did not use.
func (in *inputs) endRound(ctx context.Context) {
	for query, watch := range in.watches {
		if !in.round.queries[query] {
			watch.Close()
			delete(in.watches, query)
		}
	}
	for key, p := range in.polls {
		if !in.round.polls[key] {
			p.stop()
			delete(in.polls, key)
		}
	}
	in.follow(ctx)
	in.retryAt = time.Time{}
	if in.round.failed {
		in.failures++
		in.retryAt = time.Now().Add(inputBackoff.Delay(in.failures))
	} else {
		in.failures = 0
	}
	if in.last != nil || in.reads == nil {
		in.reads = in.round.reads
	}
	in.round = round{}
}

// reset stops all watches and polls.
func (in *inputs) reset() {
	in.last, in.problem, in.key = nil, nil, ""
	in.endRound(context.Background())
	for purpose := range sourceKinds {
		in.config.Sources.Forget(in.sourceOwner(purpose))
	}
}

func (in *inputs) close() {
	in.reset()
	in.references.Close()
}

// List implements [generate.Inputs]. The watch is shared and has the operator's rights, so the account's are checked.
func (in *inputs) List(ctx context.Context, query generate.Query) (objects []*unstructured.Unstructured, err error) {
	defer func() { in.round.failed = in.round.failed || err != nil }()
	if in.config.Home.APIs().Broken(query.Kind.Group) {
		return nil, fmt.Errorf("the API server does not answer for the group %s", query.Kind.Group)
	}
	in.round.queries[query] = true
	if in.watches[query] == nil {
		scope := resources.Scope{Namespaces: []string{query.Namespace}, Selector: query.Selector}
		changed := func(old, now core.Object) {
			if generate.Differ(old, now) {
				in.changed()
			}
		}
		in.watches[query] = in.config.Resources.Watch(core.Untyped{GVK: query.Kind}, scope, changed)
	}
	if err := in.watches[query].Synced(ctx); err != nil {
		return nil, err
	}
	for _, object := range in.watches[query].List() {
		objects = append(objects, object.(*unstructured.Unstructured))
	}
	return objects, in.mayList(ctx, query)
}

func (in *inputs) mayList(ctx context.Context, query generate.Query) error {
	account := in.round.account
	kind, err := account.APIs().Nearest(query.Kind)
	if cluster.IsNotServed(err) || account.Account.Name == "" || in.round.allowed[kind.GroupResource()] {
		return nil
	} else if err != nil {
		return err
	}
	reviews := account.Authorization.SelfSubjectAccessReviews()
	review, err := reviews.Create(ctx, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: "list", Group: kind.Group, Resource: kind.Resource, Namespace: query.Namespace,
		}},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	} else if !review.Status.Allowed {
		return fmt.Errorf("the service account %s may not list %s; give it that right",
			account.Account.Name, kind.GroupResource())
	}
	in.round.allowed[kind.GroupResource()] = true
	return nil
}

func (in *inputs) sourceOwner(purpose generate.Purpose) core.Owner {
	owner := in.owner
	owner.Kind = sourceKinds[purpose]
	return owner
}

// Fetch implements [generate.Inputs].
func (in *inputs) Fetch(ctx context.Context, purpose generate.Purpose, sources []core.Source) []source.State {
	owner := in.sourceOwner(purpose)
	states := in.config.Sources.FollowEach(owner, sources, func(s core.Source) (source.Request, error) {
		request, err := in.request(ctx, s)
		if purpose == generate.ForGenerators {
			request.Sync += in.notBefore.String()
		}
		return request, err
	})
	for i, s := range sources {
		if s.Git != nil {
			in.round.reads = append(in.round.reads, s.Git.Read(states[i].Head))
		}
	}
	return states
}

// request reads a source's Secrets as the set's account.
func (in *inputs) request(ctx context.Context, s core.Source) (source.Request, error) {
	request, err := source.NewRequest(s, in.owner.Namespace, func(key core.Key) (map[string][]byte, error) {
		if data, read := in.round.data[key]; read && data != nil {
			return data, nil
		}
		// Follow first: a change between the read and the watch would never be seen.
		in.round.data[key] = nil
		in.follow(ctx)
		data, err := in.round.account.Data(ctx, key)
		in.round.data[key] = data
		in.round.failed = in.round.failed || err != nil || !in.references.View(cluster.References, key).Watched
		return data, err
	})
	request.Sync = in.round.sync
	return request.As(in.round.account), err
}

// follow watches the Secrets that this round has read.
func (in *inputs) follow(ctx context.Context) {
	var interests []cluster.Interest
	for key := range in.round.data {
		interests = append(interests, cluster.Interest{Ref: core.Ref{Key: key, Version: "v1"}})
	}
	in.references.Follow(ctx, cluster.References, interests)
}
