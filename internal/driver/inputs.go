package driver

import (
	"context"
	"fmt"
	"slices"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/redact"
	"windvane.dev/windvane/internal/inputs/secrecy"
	"windvane.dev/windvane/internal/inputs/source"
	"windvane.dev/windvane/internal/inputs/values"
	"windvane.dev/windvane/internal/inputs/variables"
)

// inputs are what one reconcile has read of the source and the values.
type inputs struct {
	// artifact is nil until the source has been fetched.
	artifact *core.Artifact
	layers   []values.Layer
	// sources has the state of each of [core.Spec.Sources].
	sources []source.State
	// dependencies are read once, so that outputs and readiness come from the same status. A missing one is nil.
	dependencies map[core.Owner]core.Object
	variables    usedVariables
	decrypted    *decrypted
	// placeholder is zero but while the input of a render with placeholders is made.
	placeholder secrecy.Placeholder
	// unknown is that of the last render.
	unknown *unknownFields
}

// inputsCache spares each reconcile the merging of values.
type inputsCache struct {
	// key is the digest of what was declared, and of the files of other sources.
	key       string
	digests   core.Inputs
	variables usedVariables
	decrypted *decrypted
}

// readInputs asks for the source and reads the values. It never waits for a fetch.
func readInputs(ctx context.Context, r *Run, _ core.ReadInputs) (wanted core.Wanted, err error) {
	spec := r.spec
	r.inputs = inputs{}
	if r.inputs.sources, err = followSources(ctx, r); err != nil {
		return wanted, err
	}
	wanted.Source, wanted.Git = sourceState(r.inputs.sources[0]), gitReads(spec.Sources(), r.inputs.sources)
	r.inputs.artifact = wanted.Source.Artifact
	wanted.Optional = []string{}
	for i, ref := range spec.Values.From {
		if err := readLayer(ctx, r, ref, &wanted); err != nil {
			return wanted, fmt.Errorf("valuesFrom[%d]: %w", i, err)
		} else if wanted.Problem != nil {
			wanted.Problem.Message = fmt.Sprintf("valuesFrom[%d]: %s", i, wanted.Problem.Message)
			return wanted, nil
		}
	}
	all, err := readVariables(ctx, r, &wanted)
	if err != nil {
		return wanted, err
	}
	ledger := r.state.Ledger
	if earlier, same := ledger.SameAtEarlierCommit(spec, r.inputs.artifact); same &&
		declaredDigest(r, earlier, all) == ledger.Declared {
		wanted.Declared = ledger.Declared
	} else {
		wanted.Declared = declaredDigest(r, spec.Source, all)
	}
	addCommit(all, r.inputs.artifact)
	files, noFiles := checkValuesSources(r, &wanted)
	switch artifact := r.inputs.artifact; {
	case wanted.Source.Pending:
		wanted.Problem = core.Waitf("fetching the source")
	case artifact == nil:
		wanted.Problem = wanted.Source.Problem
	case noFiles != nil:
		wanted.Problem = noFiles
	case spec.Selection.Content != "" && spec.Selection.Content != artifact.Content:
		wanted.Problem = core.Problemf(core.ReasonSourceNotReady,
			"the source has other content than was approved for this release")
	default:
		if r.inputs.decrypted, err = decryptInputs(ctx, r, wanted.Declared+files); err != nil {
			return wanted, err
		}
		if wanted.Inputs, err = digestInputs(r, wanted.Declared+files, all); err != nil {
			wanted.Problem = r.Explain(ctx, err)
		}
	}
	return wanted, nil
}

// declaredDigest returns [core.Wanted.Declared].
func declaredDigest(r *Run, from core.Source, all variables.Set) string {
	spec := r.spec
	digest := core.Digest([]any{from, declaredLayers(r), spec.Values.Inline, spec.Values.Unset, spec.Rendering.Patches})
	if spec.Selection.Content != "" {
		digest = core.Digest([]string{digest, spec.Selection.Content})
	}
	if mode := spec.Rendering.Mode(); mode != "" {
		digest = core.Digest([]string{digest, mode})
	}
	if all != nil {
		digest = core.Digest([]any{digest, all})
	}
	return digest
}

// digestInputs fills in the variables and merges the values, unless it has the digests of the same inputs already.
// The key stands for all inputs but the artifact and its commit.
func digestInputs(r *Run, key string, all variables.Set) (_ *core.Inputs, err error) {
	cache, content := &r.release.inputs, r.inputs.artifact.Content
	undecrypted := r.inputs.decrypted.failure()
	if undecrypted != nil && !r.release.decryptor.onDemand {
		*cache = inputsCache{}
		return nil, undecrypted
	}
	if cache.key == key && cache.digests.Content == content && cache.decrypted == r.inputs.decrypted &&
		!cache.variables.outdated(all) {
		r.inputs.variables = cache.variables
		return new(cache.digests), nil
	}
	if r.inputs.variables, err = useVariables(r, all); err != nil {
		return nil, err
	}
	merged, err := mergeValues(r)
	if err != nil && undecrypted == nil {
		return nil, err
	}
	*cache = inputsCache{key: key, variables: r.inputs.variables, decrypted: r.inputs.decrypted, digests: core.Inputs{
		Content: content, Values: valuesDigest(r, merged), Patches: core.PatchesDigest(r.spec.Rendering.Patches),
		Variables: r.inputs.variables.digest(), Mode: r.spec.Rendering.Mode(),
	}}
	return new(cache.digests), nil
}

// readLayer reads the values of one reference. Those that come with the source are skipped until that is there.
func readLayer(ctx context.Context, r *Run, ref core.ValuesRef, wanted *core.Wanted) (err error) {
	key, name, attached := ref.In(r.spec.Owner.Namespace), ref.Key, ref.Kind == core.KindAttachment
	var data map[string][]byte
	switch {
	case ref.Kind == core.KindOutput:
		return readOutputLayer(ctx, r, ref, wanted)
	case ref.Kind == core.KindSource:
		artifact := valuesSource(r, ref).Artifact
		if artifact == nil || lacksFile(artifact, ref) {
			return nil // checkValuesSources reports it.
		}
		data = artifact.Attached
	case !attached:
		data, err = readReference(ctx, r, key)
	case r.inputs.artifact == nil:
		return nil
	default:
		data, name = r.inputs.artifact.Attached, ref.Name
	}
	switch content, found := data[name]; {
	case err != nil:
		return err
	case found:
		r.inputs.layers = append(r.inputs.layers, values.Layer{Ref: ref, Data: content})
		if ref.Optional {
			wanted.Optional = append(wanted.Optional, ref.ID())
		}
	case ref.Optional:
		wanted.Missing = append(wanted.Missing, ref)
	case attached:
		return core.Problemf(core.ReasonValuesFailed,
			"%s does not exist; correct it, or set optional: true", redact.URL(ref.Name))
	case data == nil:
		return noObject(key)
	default:
		return core.Problemf(core.ReasonValuesFailed, "%s", noKey(ref.Kind, ref.Name, ref.Key, data))
	}
	return nil
}

func mergeValues(r *Run) (map[string]any, error) {
	own, plain := r.spec.Values, r.inputs.decrypted
	files, layers := r.inputs.variables.fillValues(plain.files(r.inputs.artifact.Values), plain.layers(r.inputs.layers))
	merged, err := values.MergeWithin(r.config.Limits, files, layers, own.Inline, own.Unset)
	if own.Integers {
		values.RestoreIntegers(merged, own.Inline)
	}
	return merged, err
}

// inputWarnings are about inputs that could be merged, but may not mean what they seem to.
func inputWarnings(r *Run) []string {
	artifact := r.inputs.artifact
	return slices.Concat(artifact.Warnings, values.Warnings(artifact.Values, r.inputs.layers, r.spec.Values.Inline),
		r.inputs.variables.warnings())
}
