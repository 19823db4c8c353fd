package shard

import "testing"

// Replicas of two releases run together during an upgrade, and must pick the same owners.
func TestHashesAreThoseOfTheFirstRelease(t *testing.T) {
	for text, want := range map[string]uint64{
		"":                                0xf52a15e9a9b5e89b,
		"shop/resize":                     0xbe70a9043ed807e1,
		"weir-adapter-5d9c7-x2k4p-abc123": 0xdeb04f6220c52300,
		"é":                               0x233403617480019e,
	} {
		if got := hash(text); got != want {
			t.Errorf("hash(%q) = %#x, want %#x", text, got, want)
		}
	}
}
