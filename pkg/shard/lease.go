// Package shard says which adapter replica owns which Scaler, and whether a
// decision is fresh: its owner's Lease is live and this process's watches are up.
// It may import Kubernetes clients, and nothing of Weir's.
//
// No timestamp written by another machine is ever read. A Lease is live while this
// process keeps seeing it change.
package shard

import (
	"crypto/rand"
	"os"
	"regexp"
	"strings"
	"time"
)

// leavingAnnotation marks a replica that is handing over. It owns nothing, but its
// decisions stay fresh until the new owners have replaced them.
const leavingAnnotation = "autoscaling.weir.dev/leaving"

// timing is the protocol's intervals. They keep the order renew < quiet < stale < fence < lapse.
type timing struct {
	// retry is the pause after a failed request.
	retry time.Duration
	// renew is the time between renewals.
	renew time.Duration
	// quiet is how long a silent watch is trusted before the Leases are listed again.
	quiet time.Duration
	// stale is how long an observer may hear nothing before it reports every replica as Unknown.
	stale time.Duration
	// fence is how long after the start of a renewal its replica may publish.
	fence time.Duration
	// lapse is how long others wait for a renewal before they take over.
	lapse time.Duration
}

var standardTiming = timing{
	retry: 250 * time.Millisecond,
	renew: 2 * time.Second,
	quiet: 3 * time.Second,
	stale: 7 * time.Second,
	fence: 8 * time.Second,
	lapse: 10 * time.Second,
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// NewIdentity names this process. A restarted container gets a new name, because its Lease would otherwise
// make the old process's decisions look fresh.
func NewIdentity() string {
	host, _ := os.Hostname() // The random part alone is enough.
	return identity(host, rand.Text()[:6])
}

func identity(host, suffix string) string {
	host = notInName.ReplaceAllString(strings.ToLower(host), "-")
	host = strings.Trim(host[:min(len(host), 56)], "-")
	if host == "" {
		host = "adapter"
	}
	return host + "-" + strings.ToLower(suffix)
}
