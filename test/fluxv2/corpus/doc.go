// Package corpus holds --serve flux-v2 against Flux's own controllers, CRDs and test manifests:
//
//	make corpus-flux-v2 HELM_CONTROLLER=DIR SOURCE_CONTROLLER=DIR PODINFO=DIR PROGRAMS=DIR
//
// The first three are checkouts, and PROGRAMS holds the programs helm-controller and
// source-controller. The tests need the build tag corpus.
package corpus
