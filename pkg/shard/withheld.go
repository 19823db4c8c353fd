package shard

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

const (
	// withheldAnnotation lists the Scalers whose status a replica owns but cannot keep up to date.
	// An entry is a key, a namespace, or everything.
	withheldAnnotation = "autoscaling.weir.dev/withheld"
	everything         = "*"
	// mostWithheld keeps a Lease, which is written every 2 s, under 26 kB.
	mostWithheld = 200
)

// Withhold sets the Scalers, each as "namespace/name", whose status this member cannot keep up to date.
// Other processes treat those decisions as stale from the next renewal.
func (m *Member) Withhold(keys []string) {
	list := withheldList(keys)
	m.tenureMu.Lock()
	defer m.tenureMu.Unlock()
	m.withheld = list
}

// withheldList formats the annotation. Above mostWithheld keys it names whole namespaces instead, starting
// with the one that has the most keys.
func withheldList(keys []string) string {
	entries := map[string][]string{}
	for _, key := range keys {
		namespace, _, _ := strings.Cut(key, "/")
		entries[namespace] = append(entries[namespace], key)
	}
	if len(entries) > mostWithheld {
		return everything
	}
	largestFirst := func(a, b string) int { return cmp.Or(len(entries[b])-len(entries[a]), cmp.Compare(a, b)) }
	var list []string
	excess := len(keys) - mostWithheld
	for _, namespace := range slices.SortedFunc(maps.Keys(entries), largestFirst) {
		if excess > 0 {
			list, excess = append(list, namespace), excess-len(entries[namespace])+1
		} else {
			list = append(list, entries[namespace]...)
		}
	}
	slices.Sort(list)
	return strings.Join(list, ",")
}

// Withholds reports whether the annotations of a Lease mark the decision for a key as stale.
func Withholds(annotations map[string]string, key string) bool {
	return listed(annotations[withheldAnnotation], key)
}

func listed(list, key string) bool {
	namespace, _, _ := strings.Cut(key, "/")
	for entry := range strings.SplitSeq(list, ",") {
		if entry != "" && (entry == key || entry == namespace || entry == everything) {
			return true
		}
	}
	return false
}

// Withheld reports whether the named replica says that it cannot keep a key's decision up to date.
func (o *Observer) Withheld(owner, key string) bool {
	o.mu.RLock()
	defer o.mu.RUnlock()
	seen := o.table.replicas[owner]
	return seen != nil && listed(seen.withheld, key)
}

// LivenessFor is Liveness for one key's decision. One that its live owner withholds is Dead.
func (o *Observer) LivenessFor(owner, key string) Liveness {
	liveness := o.Liveness(owner)
	if liveness.State == Live && o.Withheld(owner, key) {
		return Liveness{State: Dead}
	}
	return liveness
}
