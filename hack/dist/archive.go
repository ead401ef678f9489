package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

// stamp is every file's time, so that the same source gives the same bytes. A zip file has none before 1980.
var stamp = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// file is a folder if its name ends in a slash.
type file struct {
	name string
	mode int64
	data []byte
}

func (d *dist) archive(t target) error {
	program, err := d.build(t)
	if err != nil {
		return err
	}
	files := []file{{"windvane", 0o755, program}}
	for _, name := range []string{"LICENSE", "README.md"} {
		data, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		files = append(files, file{name, 0o644, data})
	}
	name := fmt.Sprintf("windvane_%s_%s_%s", d.version, t.os, t.arch)
	if t.os != "windows" {
		return d.write(name+".tar.gz", gzipped(tarred(files)))
	}
	files[0].name += ".exe"
	return d.write(name+".zip", zipped(files))
}

// must is for writes to memory.
func must(errs ...error) {
	if err := errors.Join(errs...); err != nil {
		panic(err)
	}
}

func tarred(files []file) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, f := range files {
		must(w.WriteHeader(&tar.Header{Name: f.name, Mode: f.mode, Size: int64(len(f.data)), ModTime: stamp}))
		_, err := w.Write(f.data)
		must(err)
	}
	must(w.Close())
	return out.Bytes()
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(data)
	must(err, w.Close())
	return out.Bytes()
}

func zipped(files []file) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: stamp}
		header.SetMode(fs.FileMode(f.mode))
		entry, err := w.CreateHeader(header)
		must(err)
		_, err = entry.Write(f.data)
		must(err)
	}
	must(w.Close())
	return out.Bytes()
}
