// Package node tests Weir's image and chart on a one-node cluster with real containers, Services and DNS.
// It needs Linux, root and Debian's packages, and no container engine. `make test-node` runs it.
//
// The node lives in namespaces of its own. Its root is an unprivileged user outside, its files are in memory,
// and its network has no link out. The kernel ends all of it when the test's process ends, however that happens.
package node
