package pool

import (
	"cmp"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/weir-autoscaler/weir/internal/cause"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/target"
)

const (
	reasonQuota      = "QuotaExceeded"
	reasonNotCreated = "PodsNotCreated"

	// refusalSettles lets the pods that were created before a refusal reach the inventory.
	refusalSettles = 2 * time.Second
	// Each try for one more pod costs two writes of the count, so the wait between tries grows.
	firstTry, longestBetweenTries = time.Minute, 4 * time.Minute
)

// podCap is the most pods that a member's namespace has let it create. Weir may not read
// ResourceQuotas, and a webhook has no object to read, so it goes by the pods that appear.
type podCap struct {
	pods known.Value[int32]
	why  cause.Cause
	// From tryAt the member is granted one more pod, for which no room is kept, to show whether the cap still holds.
	tryAt time.Time
	wait  time.Duration

	// missingSince is when the member fell below its replica count or, since then, last gained a pod. existing
	// is the number of pods that it has.
	missingSince time.Time
	existing     int32
}

// capOf recovers a cap from status, so that a new leader takes nothing from the other members.
func capOf(published v1alpha1.PoolGrant, now time.Time) podCap {
	if published.Reason != reasonQuota && published.Reason != reasonNotCreated {
		return podCap{}
	}
	return podCap{
		pods: known.Of(ptr.Deref(published.Replicas, 0) - published.Overflow), why: cause.New(published.Reason, published.Message),
		tryAt: now.Add(firstTry), wait: firstTry,
	}
}

// observe takes in how many pods a member has.
func (c *podCap) observe(now time.Time, m *member) {
	existing := m.existing
	if limit, capped := c.pods.Get(); capped && existing > limit {
		*c = podCap{}
	}
	why, settles := whyMissing(m)
	// A pod that is stopping still counts against a quota.
	if existing >= min(m.Replicas, m.Target.PodsLeft.Or(m.Replicas)) || m.leaving > 0 || why == (cause.Cause{}) {
		c.missingSince = time.Time{}
		return
	}
	if c.missingSince.IsZero() || existing != c.existing {
		c.missingSince, c.existing = now, existing
	}
	if now.Sub(c.missingSince) < settles {
		return
	}
	c.pods, c.why = known.Of(existing), why
	if !now.Before(c.tryAt) {
		c.wait = min(cmp.Or(2*c.wait, firstTry), longestBetweenTries)
		c.tryAt = now.Add(c.wait)
	}
}

// trying reports whether a member that is granted so many pods should ask for one more.
func (c *podCap) trying(now time.Time, granted int32) bool {
	return c.pods == known.Of(granted) && !now.Before(c.tryAt)
}

// whyMissing says why a member would lack pods, and after how long that can be believed.
func whyMissing(m *member) (why cause.Cause, settles time.Duration) {
	ref := target.RefOf(m.Scaler)
	// The message starts with the name of a pod that never existed. That differs each time, so it is cut off.
	detail := m.Target.CreateFailure
	if _, after, found := strings.Cut(detail, " is forbidden: "); found {
		detail = after
	}
	switch quota, overQuota := strings.CutPrefix(detail, "exceeded quota: "); {
	case overQuota:
		name, figures, _ := strings.Cut(quota, ", ")
		return problemf(reasonQuota, "ResourceQuota %q allows no more pods (%.300s), so the rest of the share goes to others; raise the quota", name, figures), refusalSettles
	case detail != "":
		return problemf(reasonNotCreated, "the API server refuses more pods of %s, so the rest of the share goes to others; remove the cause: %.500s", ref, detail), refusalSettles
	case ref.Group == "apps" && ref.Kind != "StatefulSet":
		return cause.Cause{}, 0 // Its ReplicaFailure condition would show a refusal.
	case ref.Kind != "Job" && m.unready:
		return cause.Cause{}, 0 // It may be starting its pods one by one.
	}
	return problemf(reasonNotCreated, "%s has not created the pods that it was granted, so the rest of the share goes to others; "+
		"look for FailedCreate in its Events, and at the namespace's ResourceQuotas", ref), reserveFor
}
