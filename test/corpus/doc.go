// Package corpus holds Windvane against the helm CLI on charts that others wrote:
//
//	make corpus CHARTS=path/to/a/folder
//
// The folder holds charts with their dependencies, as directories or .tgz files. Values for the
// chart NAME or NAME.tgz may lie beside it, in NAME.values.yaml. The tests need the build tag corpus.
//
// Two more tests install straight from clones of bitnami/charts and stefanprodan/podinfo, which may be bare:
//
//	make corpus-git BITNAMI=path/to/charts PODINFO=path/to/podinfo
package corpus
