package shard

import "hash/fnv"

// ownerOf picks the member that scores highest for key, so that a member that joins
// or goes moves only its own share. It returns "" if there are no members.
func ownerOf(key string, members []string) string {
	var owner string
	var highest uint64
	keyHash := hash(key)
	for _, member := range members {
		if score := mix(keyHash ^ hash(member)); owner == "" || score > highest {
			owner, highest = member, score
		}
	}
	return owner
}

// hash is 64-bit FNV-1a, mixed. Its values must never change: during a rolling upgrade, replicas of two
// releases would disagree on who owns each Scaler.
func hash(text string) uint64 {
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(text)) // A hash never returns an error.
	return mix(sum.Sum64())
}

// mix spreads each bit over the word; without it, similar names score alike.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
