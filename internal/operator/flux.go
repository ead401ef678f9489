package operator

import (
	"context"

	"windvane.dev/windvane/internal/event/fluxevent"
)

// FluxCommon is the Service of what flux-v2 and flux-sources share.
type FluxCommon struct {
	// EventsAddress is notification-controller's URL, or empty.
	EventsAddress string
	// Notes tell of settings that have no effect.
	Notes []string
}

func (f FluxCommon) start(_ context.Context, p *parts) error {
	for _, note := range f.Notes {
		p.Log.Warn(note)
	}
	if f.EventsAddress == "" {
		return nil
	}
	forwarder := fluxevent.New(f.EventsAddress, p.Log)
	p.events.Listen(forwarder.Hear)
	return p.lead(forwarder.Start)
}
