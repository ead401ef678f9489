package git

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	gitconfig "github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/object"

	"windvane.dev/windvane/internal/core/limits"
	"windvane.dev/windvane/internal/core/written"
	"windvane.dev/windvane/internal/inputs/source/bundle"
	"windvane.dev/windvane/internal/inputs/source/verify"
)

const maxPath = 4096

// checkout is the files of one commit. It never changes, so any number of builds share it.
type checkout struct {
	files  *bundle.Node
	commit plumbing.Hash
	signed verify.GitObject
	// tag and signedTag are set if the checkout was reached through an annotated tag.
	tag       string
	signedTag verify.GitObject

	// entries counts the files and folders.
	entries       int
	hasSubmodules bool
	// objects and folders spare the next fetch all that has not changed. They include what earlier checkouts had.
	objects map[plumbing.Hash]*storedObject
	folders map[string]extracted
	// packs counts the packs that the objects came in. size is that of all objects, and firstSize of the first pack's.
	packs           int
	size, firstSize int64
	// downloaded is the size of those packs together.
	downloaded int64
}

// extracted is a folder that has no submodule below it.
type extracted struct {
	hash    plumbing.Hash
	node    *bundle.Node
	entries int
}

// extraction builds the file tree of a commit from its objects.
type extraction struct {
	objects    *objects
	repository *url.URL
	entries    int
	submodules map[string]*bundle.Submodule
	folders    map[string]extracted
}

func newExtraction(objects *objects, repository *url.URL, earlier *checkout) *extraction {
	x := &extraction{
		objects: objects, repository: repository, submodules: map[string]*bundle.Submodule{},
		folders: make(map[string]extracted, len(earlier.folders)),
	}
	maps.Copy(x.folders, earlier.folders)
	return x
}

func (x *extraction) checkout(hash plumbing.Hash) (*checkout, error) {
	c := &checkout{objects: x.objects.byHash, folders: x.folders, size: x.objects.size()}
	raw, err := x.objects.read(hash)
	for err == nil && raw.Type() == plumbing.TagObject {
		var tag object.Tag
		if err := tag.Decode(raw); err != nil {
			return nil, err
		}
		if c.tag == "" {
			c.tag = tag.Name
			if c.signedTag, err = split("tag "+tag.Name, tag.PGPSignature, tag.EncodeWithoutSignature); err != nil {
				return nil, err
			}
		}
		raw, err = x.objects.read(tag.Target)
	}
	if err != nil {
		return nil, err
	}

	var commit object.Commit
	if commit.Decode(raw) != nil {
		return nil, errors.New("it is not a valid commit")
	}
	c.commit = commit.Hash
	c.signed, err = split("commit "+commit.Hash.String(), commit.PGPSignature, commit.EncodeWithoutSignature)
	if err != nil {
		return nil, err
	}
	if c.files, err = x.folder(commit.TreeHash, ""); err != nil {
		return nil, err
	}
	x.locateSubmodules(c.files.Children[".gitmodules"])
	c.hasSubmodules = len(x.submodules) > 0
	return c, nil
}

func split(name, signature string, encodePayload func(plumbing.EncodedObject) error) (verify.GitObject, error) {
	var payload plumbing.MemoryObject
	if err := encodePayload(&payload); err != nil {
		return verify.GitObject{}, err
	}
	r, err := payload.Reader()
	if err != nil {
		return verify.GitObject{}, err
	}
	data, err := io.ReadAll(r)
	return verify.GitObject{Name: name, Payload: data, Signature: signature}, err
}

func (x *extraction) folder(hash plumbing.Hash, dir string) (*bundle.Node, error) {
	if known := x.folders[dir]; known.node != nil && known.hash == hash {
		x.entries += known.entries
		return known.node, x.objects.limits.Check(limits.GitFiles, int64(x.entries))
	}
	entries, submodules := x.entries, len(x.submodules)
	raw, err := x.objects.read(hash)
	if err != nil {
		return nil, err
	}
	var tree object.Tree
	if err := tree.Decode(raw); err != nil {
		return nil, err
	}
	x.entries += len(tree.Entries)
	if err := x.objects.limits.Check(limits.GitFiles, int64(x.entries)); err != nil {
		return nil, err
	}
	folder := bundle.NewFolder()
	for _, entry := range tree.Entries {
		name := path.Join(dir, entry.Name)
		if entry.Name == "." || entry.Name == ".." || entry.Name == "" || strings.Contains(entry.Name, "/") ||
			len(name) > maxPath {
			return nil, fmt.Errorf("it has a file with the illegal name %.80q", entry.Name)
		}
		if folder.Children[entry.Name], err = x.node(entry, name); err != nil {
			return nil, err
		}
	}
	if len(x.submodules) == submodules {
		x.folders[dir] = extracted{hash, folder, x.entries - entries}
	}
	return folder, nil
}

func (x *extraction) node(entry object.TreeEntry, name string) (*bundle.Node, error) {
	switch entry.Mode {
	case filemode.Dir:
		return x.folder(entry.Hash, name)
	case filemode.Submodule:
		x.submodules[name] = &bundle.Submodule{Commit: entry.Hash.String(), Parent: x.repository}
		return &bundle.Node{Submodule: x.submodules[name]}, nil
	}
	file := x.objects.byHash[entry.Hash]
	if file == nil || file.kind != plumbing.BlobObject {
		return nil, fmt.Errorf("the server did not send %s", name)
	}
	if size := file.data.Size(); entry.Mode == filemode.Symlink && size > 0 && size <= maxPath {
		target, err := file.data.ReadAll()
		return &bundle.Node{Link: string(target)}, err
	}
	return &bundle.Node{Data: file.data}, nil
}

// locateSubmodules gives each submodule its URL. One that gets none fails only the builds that reach it.
func (x *extraction) locateSubmodules(gitmodules *bundle.Node) {
	config := gitconfig.New()
	if gitmodules == nil || gitmodules.Data.Size() > 1<<20 {
		return
	}
	if data, err := gitmodules.Data.ReadAll(); err != nil ||
		gitconfig.NewDecoder(bytes.NewReader(written.Decode(data))).Decode(config) != nil {
		return
	}
	for _, section := range config.Section("submodule").Subsections {
		if submodule := x.submodules[path.Clean(section.Option("path"))]; submodule != nil {
			submodule.URL = section.Option("url")
		}
	}
}
