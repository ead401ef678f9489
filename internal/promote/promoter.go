package promote

import (
	"context"

	"windvane.dev/windvane/internal/source/remote"
)

// Promoter makes promotions, any number at once.
type Promoter struct{ network *remote.Network }

// New returns a promoter that goes out through network.
func New(network *remote.Network) *Promoter { return &Promoter{network: network} }

// Git sets the marked values, by a push or in a request.
func (p *Promoter) Git(context.Context, Git, Change) (Result, error) {
	return Result{}, errorf(ReasonInvalid, "promotion through git is not available")
}

// Withdraw closes the environment's open request, if it has one.
func (p *Promoter) Withdraw(context.Context, Git, Change) error {
	return errorf(ReasonInvalid, "promotion through git is not available")
}

// Webhook tells a receiver of the change.
func (p *Promoter) Webhook(context.Context, Webhook, Change) (Result, error) {
	return Result{}, errorf(ReasonInvalid, "promotion by webhook is not available")
}
