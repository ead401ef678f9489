package core

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"
)

// Fleet is what a process knows of the releases that are ordered by commit, in all shards.
type Fleet struct {
	Peers map[Owner]*Peer
	// Owners has the resource that has each Helm release.
	Owners map[Claim]Owner
}

// Peer is one release of a [Fleet].
type Peer struct {
	Declaration
	Evaluation Evaluation
	// AdvancedAt is when this process saw its revision or its stage change.
	AdvancedAt time.Time
	// wroteAt is when it saw each of Evaluation.Written change.
	wroteAt map[Key]time.Time
	// OtherShard says that the Evaluation comes from its status.
	OtherShard bool
}

// Update records a new evaluation, and says whether it differs from the last.
func (p *Peer) Update(e Evaluation, now time.Time) (changed bool) {
	was := p.Evaluation
	if e.Stage == StagePending {
		e.Written = was.Written
	}
	if was.Revision != e.Revision || was.Stage != e.Stage {
		p.AdvancedAt = now
	}
	maps.DeleteFunc(p.wroteAt, func(_ Key, at time.Time) bool { return now.Sub(at) > handOnTime })
	for key, digest := range e.Written {
		if was.Written[key] == digest {
			continue
		} else if p.wroteAt == nil {
			p.wroteAt = map[Key]time.Time{}
		}
		p.wroteAt[key] = now
	}
	p.Evaluation = e
	return !reflect.DeepEqual(was, e)
}

// lastWrote returns when a parent last changed what a child reads: its spec, or any Secret or ConfigMap.
func (p *Peer) lastWrote(child Owner) (last time.Time) {
	if p.OtherShard {
		return p.AdvancedAt
	}
	for key, at := range p.wroteAt {
		if (key == Key(child) || key.Group == "") && at.After(last) {
			last = at
		}
	}
	return last
}

// Declaration is the part of a spec that the order of releases depends on.
type Declaration struct {
	Generation int64
	// Needs are its dependencies, and TakesOutputs those among them whose outputs are its values.
	Needs, TakesOutputs []Owner
	// Parent is the Helm release that has the resource among its objects.
	Parent Claim
	Refs   []GitRef
	// WaitsForChildren says that its rollout ends only when its children are ready.
	WaitsForChildren bool
}

// NewDeclaration describes a spec, whose sources follow these refs.
func NewDeclaration(spec *Spec, refs []GitRef) Declaration {
	parent := spec.Metadata.Parent
	d := Declaration{
		Generation: spec.Metadata.Generation, Refs: refs,
		Parent:           Claim{StorageNamespace: parent.StorageNamespace, Name: parent.Name},
		WaitsForChildren: spec.Policy.Wait || spec.Policy.Hooks.PostAfterReady,
	}
	for _, dependency := range spec.DependsOn {
		d.Needs = append(d.Needs, dependency.Owner)
	}
	for _, ref := range spec.Values.From {
		if ref.Kind == KindOutput {
			d.TakesOutputs = append(d.TakesOutputs, ref.Release(spec.Owner.Namespace).Owner)
		}
	}
	return d
}

// mayBe says whether two refs may lead to the same commits. An empty Ref stands for the default branch, whose name is
// not known here.
func (r GitRef) mayBe(other GitRef) bool {
	return r.URL == other.URL && r.Version == other.Version && (r.Ref == other.Ref || r.Ref == "" || other.Ref == "")
}

// lineage lists a release, its parent, that one's parent, and so on. A root may be its own parent.
func (f Fleet) lineage(owner Owner) (line []Owner) {
	for f.Peers[owner] != nil && !slices.Contains(line, owner) {
		line = append(line, owner)
		owner = f.Owners[f.Peers[owner].Parent]
	}
	return line
}

// dependencies lists what a release depends on, directly or through others, nearest first.
func (f Fleet) dependencies(owner Owner) (found []Owner) {
	seen := map[Owner]bool{}
	for queue := []Owner{owner}; len(queue) > 0 && f.Peers[queue[0]] != nil; queue = queue[1:] {
		for _, need := range f.Peers[queue[0]].Needs {
			if !seen[need] && f.Peers[need] != nil {
				seen[need] = true
				found, queue = append(found, need), append(queue, need)
			}
		}
	}
	return found
}

// parts lists the descendants that the dependencies of a release wait for, and that follow git themselves. A commit can
// change one of those and leave its parent alone, which stays ready until the child has read the commit.
func (f Fleet) parts(owner Owner) (found []Owner) {
	line := f.lineage(owner)
	isAncestor := func(dependency Owner) bool { return slices.Contains(line, dependency) }
	dependencies := slices.DeleteFunc(f.dependencies(owner), isAncestor)
	if len(dependencies) == 0 {
		return nil
	}
	// Most releases share a few parents, so each parent's lineage is looked at once.
	underDependency := map[Claim]bool{{}: false}
	for other, peer := range f.Peers {
		under, known := underDependency[peer.Parent]
		if !known {
			under = slices.ContainsFunc(f.lineage(f.Owners[peer.Parent]), func(ancestor Owner) bool {
				return slices.Contains(dependencies, ancestor)
			})
			underDependency[peer.Parent] = under
		}
		if !under || len(peer.Refs) == 0 {
			continue
		}
		for _, ancestor := range f.lineage(other)[1:] {
			if !f.Peers[ancestor].WaitsForChildren {
				break
			} else if slices.Contains(dependencies, ancestor) {
				found = append(found, other)
				break
			}
		}
	}
	slices.SortFunc(found, func(a, b Owner) int { return cmp.Compare(a.String(), b.String()) })
	return found
}

// Upstream lists the dependencies of a release, direct or not, their ancestors, and their parts.
func (f Fleet) Upstream(owner Owner) (found []Owner) {
	seen := map[Owner]bool{owner: true}
	for _, dependency := range f.dependencies(owner) {
		for _, other := range f.lineage(dependency) {
			if !seen[other] {
				seen[other], found = true, append(found, other)
			}
		}
	}
	return append(found, slices.DeleteFunc(f.parts(owner), func(part Owner) bool { return seen[part] })...)
}
