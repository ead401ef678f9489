// Package archive fetches an archive from a URL.
package archive

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/opencontainers/go-digest"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/limits"
	"windvane.dev/windvane/internal/inputs/source/bundle"
	"windvane.dev/windvane/internal/inputs/source/remote"
	"windvane.dev/windvane/internal/inputs/source/verify"
)

// Request names an archive and what it must satisfy.
type Request struct {
	URL *url.URL
	// Digest, if set, pins the bytes.
	Digest string
	Verify verify.Policy
	// SignedAs, if set, is the file name that the signature must give the archive.
	SignedAs string
}

// Find downloads the archive unless it is unchanged.
func Find(ctx context.Context, s remote.CachingClient, req Request) (bundle.Resolved, error) {
	file, err := s.ForArchives().Download(ctx, req.URL, s.Limits.Of(limits.DownloadSize))
	if err != nil {
		return bundle.Resolved{}, err
	}
	return bundle.Resolved{
		ID: file.Digest, Open: func() (*bundle.Contents, error) { return Open(ctx, s, req, file) },
	}, nil
}

// Open checks a download's digest and signature, and only then unpacks it.
func Open(ctx context.Context, s remote.CachingClient, req Request, file *remote.File) (*bundle.Contents, error) {
	if err := checkPin(req, file); err != nil {
		return nil, err
	}
	if err := req.Verify.Among("an archive from an HTTP server", core.VerifyProvenance); err != nil {
		return nil, err
	}
	if req.Verify.Method != "" {
		if err := checkProvenance(ctx, s, req, file.Digest); err != nil {
			return nil, err
		}
	}
	files, err := bundle.UnpackOnce(ctx, s, s.Key("files", file.Digest),
		func(u *bundle.Unpacker) error { return u.AddArchive(file.Blob) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", remote.Show(req.URL), err)
	}
	return &bundle.Contents{Files: files, Archive: true, Digest: file.Digest}, nil
}

func checkPin(req Request, file *remote.File) error {
	if req.Digest == "" || req.Digest == file.Digest {
		return nil
	}
	name, _, _ := strings.Cut(req.Digest, ":")
	algorithm := digest.Algorithm(name)
	if !algorithm.Available() {
		return fmt.Errorf("the digest %s cannot be checked; use sha256, sha384 or sha512", req.Digest)
	}
	found, err := algorithm.FromReader(file.Open())
	if err == nil && found.String() != req.Digest {
		err = fmt.Errorf("%s has the digest %s, but the spec pins %s", remote.Show(req.URL), found, req.Digest)
		return core.FieldDigest.Mark(err)
	}
	return err
}

func checkProvenance(ctx context.Context, s remote.CachingClient, req Request, sum string) error {
	u := *req.URL
	u.Path += ".prov"
	if u.RawPath != "" {
		u.RawPath += ".prov"
	}
	file, err := s.ForArchives().Download(ctx, &u, limits.Fixed(verify.MaxSignature))
	// Object stores answer 403 for a file that they do not have. With Retry-After, it is a rate limit.
	if status := remote.Status(err); status == http.StatusNotFound ||
		status == http.StatusForbidden && remote.RetryAt(err).IsZero() {
		return verify.Failed("there is no provenance file: %v", err)
	} else if err != nil {
		return err
	}
	data, err := file.ReadAll()
	if err != nil {
		return err
	}
	return req.Verify.Provenance(data, req.SignedAs, sum)
}
