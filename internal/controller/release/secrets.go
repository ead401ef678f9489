package release

import (
	"context"
	"slices"

	"windvane.dev/windvane/internal/history"
	"windvane.dev/windvane/internal/release"
	"windvane.dev/windvane/internal/values"
)

// fromSecrets returns the places that Secrets fill in a new revision. The reused record may be nil.
func (p *pass) fromSecrets(reused *history.Record) values.Places {
	places := values.Places{}
	if reused != nil {
		if reused.FromSecrets == nil {
			return nil
		}
		places.Join(reused.FromSecrets)
	}
	for _, layer := range p.wanted.layers {
		if layer.Ref.Kind == release.KindSecret.Kind {
			places.Add(layer)
		}
	}
	return places
}

// secretRefs lists where the resource takes values from a Secret, or did before the change that is asked about.
func (p *pass) secretRefs() []release.ValuesRef {
	refs := slices.Clone(p.intent.Values.From)
	if p.dry != nil && p.dry.Was != nil {
		was, _ := p.dialect.Intent(p.dry.Was, p.dry.Others) // an invalid one still has its references
		refs = append(refs, was.Values.From...)
	}
	return slices.DeleteFunc(refs, func(ref release.ValuesRef) bool { return ref.Kind != release.KindSecret.Kind })
}

// secretsIn returns what a record's values have in the places that Secrets filled then, or fill now.
func (p *pass) secretsIn(ctx context.Context, record *history.Record) []string {
	places := values.Places{}
	places.Join(record.FromSecrets)
	for _, ref := range p.secretRefs() {
		data, _ := p.reference(ctx, ref.In(p.intent.Owner.Namespace)) // with a path, even a Secret that is gone says where
		places.Add(values.Layer{Ref: ref, Data: data[ref.Key]})
	}
	return places.In(record.Values)
}

// doubtful returns the values of a record that does not say which came from Secrets,
// but for those that the resource now has in the open: inline, or in a ConfigMap.
func (p *pass) doubtful(ctx context.Context, record *history.Record) []string {
	if record.FromSecrets != nil {
		return nil
	}
	open := values.Strings(values.Layer{Data: p.intent.Values.Inline})
	for _, ref := range p.intent.Values.From {
		if ref.Kind == release.KindConfigMap.Kind {
			data, _ := p.reference(ctx, ref.In(p.intent.Owner.Namespace)) // one that cannot be read shows nothing
			open = append(open, values.Strings(values.Layer{Ref: ref, Data: data[ref.Key]})...)
		}
	}
	slices.Sort(open)
	all := values.Places{}
	all.Join(record.Values)
	return slices.DeleteFunc(all.In(record.Values), func(text string) bool { _, found := slices.BinarySearch(open, text); return found })
}
