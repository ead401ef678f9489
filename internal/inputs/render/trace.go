package render

import (
	"encoding/json"
	"fmt"
	"slices"

	chart "helm.sh/helm/v4/pkg/chart/v2"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/inputs/secrecy"
)

// renderAndTrace renders a request. If secrets were used or generated, it renders again with decoys in their place, to
// find what depends on them. The second render may hang or run out of memory, which must not fail the first. So the
// first result is passed to announce beforehand, in a form that is safe to show, and the returned reply only adds to
// it.
func renderAndTrace(src source, req *request, look lookupFunc, announce func(reply)) reply {
	env := newTemplateEnv(req, look)
	first, err := renderOnce(src, req, env)
	if req.Secrets == nil {
		return replyOf(first, err)
	}
	keys := generatedKeys(first, req.Kept)
	secrets := len(req.Secrets.Places) + len(req.Secrets.Variables) + len(req.Secrets.Patches) + len(req.Decrypted)
	if secrets+len(keys) == 0 && !env.readSecret {
		return replyOf(first, err)
	}
	tracer := secrecy.NewTracer(req.Secrets, req.Values, src.vocabulary())
	again := *req
	again.Values, again.SkipSchema = tracer.Values(), true
	again.Variables = req.Variables.ReplaceSecrets(tracer.Decoy)
	// It is not known which part of such a patch is the secret, so all that it does counts as secret.
	again.Patches = slices.DeleteFunc(slices.Clone(req.Patches), func(p core.Patch) bool {
		return slices.Contains(req.Secrets.Patches, p.Patch)
	})
	env.decoys = tracer.Decoys(keys)
	env.replay(tracer, err == nil)
	var decrypted []string
	again.Decrypted, decrypted = withDecoys(req.Decrypted)
	tracer.AddDecrypted(decrypted)

	if err != nil && len(req.Decrypted) > 0 {
		announce(reply{Error: concealDecrypted(tracer, err, nil)})
		_, other := renderOnce(src, &again, env)
		return reply{Error: concealDecrypted(tracer, err, other)}
	} else if err != nil {
		failure := asLocated(err)
		if failure.cause == "" {
			return reply{Error: failure.conceal(tracer, nil)}
		}
		announce(reply{Error: failure.conceal(tracer, nil)})
		_, other := renderOnce(src, &again, env)
		return reply{Error: failure.conceal(tracer, other)}
	}
	first.Trace.Unknown = true
	if req.SkipTrace {
		return replyOf(first, nil)
	}
	announce(replyOf(first, nil))
	again.forTrace = true
	second, _ := renderOnce(src, &again, env) // whatever is missing from it counts as secret
	return reply{Trace: tracer.Trace(first.documents(), second.documents())}
}

// renderOnce renders the source. If only patching or sorting fails, it returns the draft with the error.
func renderOnce(src source, req *request, env *templateEnv) (d *draft, err error) {
	defer func() {
		if r := recover(); r != nil {
			d, err = nil, &locatedError{where: "rendering failed", cause: fmt.Sprint(r)}
		}
	}()
	if d, err = src.draft(req, env); err != nil {
		return nil, err
	}
	if err = d.postRender(req.Limits, postRenderSteps(req)); err != nil || req.forTrace {
		return d, err
	}
	return d, d.sort(req.Annotations)
}

func replyOf(d *draft, err error) reply {
	if err != nil {
		return reply{Error: oneLine(err.Error())}
	}
	return reply{Output: &d.Output}
}

// documents returns nothing for a nil draft.
func (d *draft) documents() secrecy.Output {
	if d == nil {
		return secrecy.Output{}
	}
	out := secrecy.Output{Documents: map[string][]string{}, Notes: d.Notes}
	for name, text := range d.files {
		out.Documents[name] = splitDocuments(text)
	}
	return out
}

// locatedError has two parts: where never quotes a value, and cause may.
type locatedError struct {
	where, cause string
	// key is the YAML key on the line of rendered output that the error is about, if there is one.
	key string
	// unfilled is the file in which a variable could not be filled in, if that is the error.
	unfilled string
}

func (q *locatedError) Error() string {
	if q.where == "" || q.cause == "" {
		return q.where + q.cause
	}
	return q.where + ": " + q.cause
}

// asLocated converts an error. All the text of an error of another type may quote values.
func asLocated(err error) *locatedError {
	if q, ok := err.(*locatedError); ok { //nolint:errorlint // The text of a wrapper may quote values.
		return q
	}
	return &locatedError{cause: err.Error()}
}

// conceal returns the message with everything masked that depends on a secret. Other is the error of the second render,
// or nil.
func (q *locatedError) conceal(tracer *secrecy.Tracer, other error) string {
	decoy := ""
	if other != nil {
		decoy = asLocated(other).cause
	}
	shown := locatedError{where: tracer.WithoutKeys(q.where), cause: tracer.Message(q.cause, decoy)}
	// The user cannot see the rendered output, so the message names the key on the line.
	if q.key != "" && tracer.Knows(q.key) {
		return oneLine(fmt.Sprintf("%s (at the key %s)", &shown, q.key))
	}
	return oneLine(shown.Error())
}

// vocabulary returns the words of the chart and its subcharts. Those in a large chart's files are left out, because
// they would take many times its size in memory. A word that is missing is only masked more often.
func (c *loadedChart) vocabulary() secrecy.Words {
	if c.words == nil {
		c.words = secrecy.Words{}.Add("Helm")
		addWords(c.words, c.root, c.bytes <= sourceBudget)
	}
	return c.words
}

// vocabulary returns the words of the objects, before variables are filled in.
func (b *bundle) vocabulary() secrecy.Words {
	words := secrecy.Words{}
	for name, text := range b.files {
		words.Add(name).Add(text)
	}
	return words
}

func addWords(words secrecy.Words, ch *chart.Chart, withFiles bool) {
	metadata, _ := json.Marshal(ch.Metadata) // it came from YAML
	words.Add(string(metadata)).Add(ch.Values).Add(string(ch.Schema))
	for i, file := range slices.Concat(ch.Templates, ch.Files) {
		words.Add(file.Name)
		if withFiles || i < len(ch.Templates) {
			words.Add(string(file.Data))
		}
	}
	for _, sub := range ch.Dependencies() {
		addWords(words, sub, withFiles)
	}
}
