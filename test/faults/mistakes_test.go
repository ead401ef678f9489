package faults

import (
	"errors"
	"slices"
)

// mistake is something that a user does to the estate, and that must cost nothing.
type mistake struct {
	name string
	// make returns what ends the mistake: a wait for the operator to have met it, and then its correction.
	// That is nil if there is nothing to correct.
	make func(*storm) (correct func())
}

var (
	// moves change only where things are declared, and under which name.
	moves = []mistake{
		{"child renamed", (*storm).renameChild},
		{"parent renamed", (*storm).renameParent},
		{"files moved", (*storm).moveFiles},
		{"child renamed and moved", (*storm).renameAndMoveChild},
		{"folders regrouped", (*storm).regroupFolders},
	}
	// slips are corrected later.
	slips = []mistake{
		{"move reverted", (*storm).revertMove},
		{"file emptied", (*storm).emptyFile},
		{"child dropped", (*storm).dropChild},
		{"stale index", (*storm).staleIndex},
		{"blinking reference", (*storm).blinkReference},
		{"hanging webhook", (*storm).hangWebhook},
		{"misspelt field", (*storm).misspellField},
		{"awkward secrets", (*storm).writeAwkwardSecrets},
	}
)

func (e *estate) anyChild() *child { return pick(e.random, e.children) }

// commitWithUpgrade adds new values for some child to every other commit, as a real one has more than its mistake.
func (e *estate) commitWithUpgrade() {
	if e.random.IntN(2) == 0 {
		e.anyChild().edition++
	}
	e.commit()
}

func (s *storm) renameChild() func() {
	e := s.estate
	e.anyChild().name = e.newName("db")
	e.commitWithUpgrade()
	return nil
}

// renameParent may rename its Helm release and its folder too.
func (s *storm) renameParent() func() {
	e := s.estate
	p := e.anyChild().parent
	p.name = e.newName("team")
	if e.random.IntN(3) > 0 {
		p.releaseName = p.name
	}
	if e.random.IntN(2) == 0 {
		p.folder = p.name
	}
	e.commitWithUpgrade()
	return nil
}

// moveFiles moves a plain object and up to two children, each to another folder.
func (s *storm) moveFiles() func() {
	e := s.estate
	o := pick(e.random, e.plains)
	o.parent = e.otherThan(o.parent)
	for _, i := range e.random.Perm(childCount)[:1+e.random.IntN(2)] {
		e.children[i].parent = e.otherThan(e.children[i].parent)
	}
	e.commitWithUpgrade()
	return nil
}

func (s *storm) renameAndMoveChild() func() {
	e := s.estate
	c := e.anyChild()
	c.name, c.parent = e.newName("db"), e.otherThan(c.parent)
	e.commitWithUpgrade()
	return nil
}

// regroupFolders gives a child to a new parent, and merges some other folder into the one that the child has left.
func (s *storm) regroupFolders() func() {
	e := s.estate
	c := e.anyChild()
	stays, goes := c.parent, e.otherThan(c.parent)
	for _, other := range e.childrenOf(goes) {
		other.parent = stays
	}
	for _, o := range e.plains {
		if o.parent == goes {
			o.parent = stays
		}
	}
	c.parent = e.newParent()
	e.parents[slices.Index(e.parents, goes)] = c.parent
	e.commitWithUpgrade()
	return nil
}

// revertMove takes a move back, however far that has got.
func (s *storm) revertMove() func() {
	e := s.estate
	before, parents := e.objects(), slices.Clone(e.parents)
	restores := slices.Concat(remember(e.parents), remember(e.children), remember(e.plains))
	pick(e.random, moves).make(s)
	// A Release under its old name may really have gone meanwhile, and so may a folder's marker.
	for _, object := range before {
		if !slices.Contains(e.objects(), object) {
			e.removals[object]++
		}
	}
	return func() {
		e.parents = parents
		for _, restore := range restores {
			restore()
		}
		e.commit()
	}
}

// remember returns for each item what gives it its present value again.
func remember[T any](items []*T) (restores []func()) {
	for _, item := range items {
		was := *item
		restores = append(restores, func() { *item = was })
	}
	return restores
}

// emptyFile empties one that has several children. Nobody approves of that.
func (s *storm) emptyFile() func() {
	e := s.estate
	p := slices.MaxFunc(e.parents, func(a, b *parent) int { return len(e.childrenOf(a)) - len(e.childrenOf(b)) })
	omit := func(omitted bool) {
		for _, c := range e.childrenOf(p) {
			c.omitted = omitted
		}
		e.commitWithUpgrade()
	}
	omit(true)
	return func() {
		s.await(p.name+" to ask for an Approval", e.says(p.name, "AwaitingApproval"))
		omit(false)
	}
}

// dropChild really uninstalls a child. Its next install must find its data, and the password to it.
func (s *storm) dropChild() func() {
	e := s.estate
	c := e.anyChild()
	c.omitted = true
	e.commitWithUpgrade()
	e.removals["Release/"+c.name]++
	e.removals["ConfigMap/"+c.releaseName]++
	e.removals["NetworkPolicy/"+c.releaseName]++
	return func() {
		s.await(c.name+" to be uninstalled", func() error { return unless(e.h.Get("Release", c.name) == nil, "it is there") })
		c.omitted = false
		e.commit()
	}
}

// staleIndex takes the newest version out of the index. It may come back along with a newer one.
func (s *storm) staleIndex() func() {
	e := s.estate
	e.charts.Remove("db", e.version())
	return func() {
		for _, c := range e.children {
			s.await(c.name+" to doubt the index", e.says(c.name, "has gone down"))
		}
		e.publish()
		e.minor += e.random.IntN(2)
		e.publish()
	}
}

func (s *storm) blinkReference() func() {
	e := s.estate
	c := e.anyChild()
	e.h.Delete("ConfigMap", c.releaseName+"-overrides")
	e.commitWithUpgrade()
	return func() {
		s.await(c.name+" to miss its values", e.says(c.name, "was in use and is gone"))
		e.writeOverrides(c)
	}
}

// hangWebhook upgrades more children than there are workers, behind a webhook that does not answer.
func (s *storm) hangWebhook() func() {
	e := s.estate
	s.webhook.hang()
	for _, c := range e.children {
		c.edition++
	}
	e.commit()
	return func() {
		s.await("every child to meet the webhook", func() error { return unless(s.webhook.met() == childCount, "some have not") })
		m := s.members[0]
		s.edit(m)
		s.await(m.Name+" to be upgraded while a webhook hangs", func() error {
			return unless(readyAt(s.h)[m.Name] > 0, "it is not ready")
		})
		s.webhook.answer()
	}
}

// misspellField would open a NetworkPolicy to everyone.
func (s *storm) misspellField() func() {
	e := s.estate
	c := e.anyChild()
	c.peers = "form"
	e.commitWithUpgrade()
	return func() {
		s.await(c.name+" to name the field", e.says(c.name, "spec.ingress[0].form"))
		c.peers = "from"
		e.commit()
	}
}

// writeAwkwardSecrets gives one child a token that is no YAML, and another one that is no label in upper case.
// The parser and the API server both quote what they refuse.
func (s *storm) writeAwkwardSecrets() func() {
	e := s.estate
	order := e.random.Perm(childCount)
	unparsed, refused := e.children[order[0]], e.children[order[1]]
	e.writeToken(unparsed, pick(e.random, []string{"*" + token, "{{" + token + "}}", "!!int " + token}))
	e.writeToken(refused, token+"!")
	return func() {
		s.await("both tokens to be refused", func() error {
			return errors.Join(e.says(unparsed.name, "RenderFailed")(), e.says(refused.name, "metadata.labels")())
		})
		e.writeToken(unparsed, token)
		e.writeToken(refused, token)
	}
}
