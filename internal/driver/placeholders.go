package driver

import (
	"context"
	"crypto/sha256"
	"errors"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/redact"
	"windvane.dev/windvane/internal/inputs/decrypt"
	"windvane.dev/windvane/internal/inputs/render"
	"windvane.dev/windvane/internal/inputs/secrecy"
	"windvane.dev/windvane/internal/kube/fields"
	"windvane.dev/windvane/internal/kube/manifest"
	"windvane.dev/windvane/internal/store/history"
)

// A preview that may not read the decryption key renders twice, with different placeholders for the encrypted values.
// One with a [Guard] does so for all secrets. The fields that differ are not known, and are taken to stay as they are
// deployed.

var errNeedsSecrets = Withheldf("which objects it has depends on a secret, or its record does not say what does")

// withPlaceholders returns what stands in for a result that has only unread files, or that result if nothing can.
func withPlaceholders(r *Run, failed *decrypted) *decrypted {
	var versions [2]*decrypted
	for i := range versions {
		versions[i] = &decrypted{values: map[[sha256.Size]byte]*decryptedValues{}, unread: failed.unread}
	}
	for n, file := range failed.unread {
		plains, err := decrypt.Placeholders(file.Name, file.Data, r.config.Limits)
		if err != nil {
			return failed
		}
		for i, plain := range plains {
			if d := versions[i]; n < len(r.inputs.artifact.Encrypted) {
				d.manifests = append(d.manifests,
					render.Decrypted{Name: file.Name, Data: plain.Data, Decoy: plain.Decoy, Secrets: plain.Secrets})
			} else {
				d.values[sha256.Sum256(file.Data)] = valuesOf(plain)
			}
		}
	}
	versions[0].other = versions[1]
	return versions[0]
}

func (d *decrypted) hasPlaceholders() bool { return d != nil && d.other != nil }

// inputWith returns the input of a render, and whether it has a placeholder. Without a guard, only encrypted values
// can have one.
func inputWith(
	r *Run, key renderKey, placeholder secrecy.Placeholder, reused *secrecy.Revision,
) (_ render.Input, replaced bool, err error) {
	spec, inputs := r.spec, r.inputs
	defer func() { r.spec, r.inputs = spec, inputs }()
	if r.request.Guard != nil {
		if replaced, err = hideSecrets(r, placeholder); err != nil {
			return render.Input{}, false, err
		}
	}
	if inputs.decrypted.hasPlaceholders() {
		replaced = true
		if placeholder == secrecy.SecondPlaceholder {
			r.inputs.decrypted = inputs.decrypted.other
		}
	}
	if replaced {
		if r.inputs.variables, err = useVariables(r, r.inputs.variables.set); err != nil {
			return render.Input{}, false, err
		}
	}
	input, err := renderInput(r, key)
	input.Secrets = r.secretInputs().Secrets(reused)
	return input, replaced, err
}

// keepUnknownFields gives the fields that come from placeholders the values that they have in the newest record, which
// may be nil.
func keepUnknownFields(ctx context.Context, r *Run, head *history.Record, fresh *rendered) (err error) {
	if fresh.unknown == nil {
		return nil
	}
	r.inputs.unknown = fresh.unknown
	if fresh.unknown.resolved {
		return nil
	}
	in, deployed := r.secretInputs(), &manifest.Revision{}
	before := in.Read(secrecy.Record{Trace: &secrecy.Trace{}})
	if head != nil {
		// A guess at what is secret in a record cannot be relied on for decrypted files, which leave no values in it.
		_, deployed, err = r.target.Records.Read(ctx, head.Revision)
		if deployed == nil || (head.Trace == nil && r.inputs.decrypted != nil) {
			return errors.Join(errNeedsSecrets, err)
		}
		before = in.Read(head.Secrecy(deployed))
	}
	objects, again := fresh.revision.Objects, fresh.again.Objects
	if len(objects) != len(again) {
		return errNeedsSecrets
	}
	was, now := in.Filter(before), in.Filter(in.Read(recordOf(fresh).Secrecy(fresh.revision)))
	for i, o := range objects {
		unknown := fields.Diff(o.Object, again[i].Object)
		if len(unknown) == 0 {
			continue
		}
		old, had := deployed.Object(o.Ref().Key)
		if o.Ref().Key != again[i].Ref().Key {
			if strings.Contains(o.GetName()+o.GetNamespace(), secrecy.PlaceholderPrefix) {
				return errNeedsSecrets
			}
			old, had = sameGenerator(deployed, o)
		}
		if !had {
			fresh.unknown.objects[o.Ref().Key] = true
			continue
		}
		shownBefore, shownNow := was.Traced(old.Ref(), old.Object), now.Traced(o.Ref(), o.Object)
		for _, pointer := range unknown {
			value, _ := fields.Get(old.Object, pointer)
			if value == nil || (!before.IsGuessed() && differsVisibly(o, pointer, shownBefore, shownNow)) {
				fresh.unknown.objects[old.Ref().Key] = true
			} else {
				fields.Set(o.Object, pointer, runtime.DeepCopyJSONValue(value))
			}
		}
		// What was copied is masked by the name of the object that it came from.
		fresh.revision.Rename(o, old.GetName())
		fresh.Trace.Inherit(before, old)
	}
	for _, hook := range fresh.revision.Hooks {
		if other, found := fresh.again.Hook(hook.Ref().Key); !found || other.Digest() != hook.Digest() {
			fresh.unknown.objects[hook.Ref().Key] = true
		}
	}
	fresh.again.Objects, fresh.unknown.resolved = objects, true
	return nil
}

// unknownFields is what a render with placeholders has besides its objects.
type unknownFields struct {
	// outlines is set if a template has looked up an object of which it got only the name.
	outlines bool
	// resolved is set once deployed values have replaced the placeholders, and objects are those in which some stay.
	resolved bool
	objects  map[core.Key]bool
}

var maskRuns = regexp.MustCompile(`(` + regexp.QuoteMeta(redact.Mask) + `\s*)+`)

// differsVisibly says whether two masked versions of an object have other text around the secrets in a field. It
// compares no secret, so its answer reveals none.
func differsVisibly(o manifest.Object, pointer string, before, now any) bool {
	var texts [2]string
	for i, object := range []any{before, now} {
		value, _ := fields.Get(object, pointer)
		text, _ := value.(string)
		if texts[i] = maskRuns.ReplaceAllString(text, redact.Mask); text == "" || texts[i] == redact.Mask {
			return false
		}
	}
	return texts[0] != texts[1] && o.Ref().GroupKind() != core.KindSecret
}

// sameGenerator finds the object whose name differs from another's only in the hash that Kustomize appends.
func sameGenerator(in *manifest.Revision, o manifest.Object) (manifest.Object, bool) {
	withoutHash := func(o manifest.Object) core.Key {
		key := o.Ref().Key
		key.Name = key.Name[:strings.LastIndex(key.Name, "-")+1]
		return key
	}
	at := slices.IndexFunc(in.Objects, func(other manifest.Object) bool {
		return withoutHash(other) == withoutHash(o) && len(other.GetName()) == len(o.GetName())
	})
	if at < 0 {
		return manifest.Object{}, false
	}
	return in.Objects[at], true
}

// notePlaceholders adds to an effect what was not compared.
func notePlaceholders(r *Run, effect *Effect) {
	if r.inputs.decrypted.hasPlaceholders() {
		effect.Encrypted = r.inputs.decrypted.unread
	}
	if unknown := r.inputs.unknown; unknown != nil && unknown.outlines {
		effect.Changes.Notes = append(effect.Changes.Notes,
			"of the objects that its templates look up, they got only the names")
	}
}
