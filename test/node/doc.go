// Package node tests Windvane's image, and releases whose pods really run, under a kubelet, containerd and runc.
//
// `make test-node` runs it, as root on Linux. The node has namespaces and cgroups of its own, no network
// beyond itself, and its files in memory, so nothing of it outlasts the tests.
package node
