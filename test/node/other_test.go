//go:build !linux

package node

import "testing"

func TestTheNodeNeedsLinux(t *testing.T) {
	t.Fatal("a real node is made of Linux namespaces: run this as root on Debian, in a virtual machine if need be")
}
