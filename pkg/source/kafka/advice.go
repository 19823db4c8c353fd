package kafka

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/source"
)

const (
	reasonNoCommit      = "NoCommit"
	reasonTopicNotFound = "TopicNotFound"
	// topicGrace is how long a topic that was there must be gone before that is believed. A broker
	// that has just started may not know it yet.
	topicGrace = time.Minute
)

// explainCommits keeps a replica for a group that might skip the message that wakes it.
func (g *group) explainCommits(reading *source.Reading, partitions []*partition) {
	i := slices.IndexFunc(partitions, func(p *partition) bool { return p.withoutCommit })
	if i < 0 {
		return
	}
	switch g.spec.OffsetReset {
	case v1alpha1.OffsetResetEarliest:
		// Scalers were once stored with this as a default, so it may not be what the consumers do.
		if !slices.ContainsFunc(partitions, func(p *partition) bool { return p.commit.Known() }) {
			reading.Notices = append(reading.Notices, source.Notice{Reason: reasonNoCommit, Message: fmt.Sprintf(
				"group %q has no commit yet; check kafka.group, and remove kafka.offsetReset unless the consumers set auto.offset.reset to earliest, or they skip the message that wakes them",
				g.spec.Group)})
		}
	case v1alpha1.OffsetResetLatest:
		reading.NeedsReplica = source.Notice{Reason: reasonNoCommit, Message: fmt.Sprintf(
			"group %q starts at the latest offset and has no commit for %s, so it would skip what arrives while it sleeps; a replica runs until it commits",
			g.spec.Group, partitions[i].name)}
	default:
		reading.NeedsReplica = source.Notice{Reason: reasonNoCommit, Message: fmt.Sprintf(
			"group %q has no commit for %s, and by Kafka's default would skip what arrives while it sleeps; a replica runs until it commits, or until kafka.offsetReset is Earliest",
			g.spec.Group, partitions[i].name)}
	}
}

// explainMissing takes a topic that does not exist for an empty one.
func (g *group) explainMissing(reading *source.Reading, now time.Time, s *lagQuery) {
	for _, topic := range s.missing {
		notice := source.Notice{Reason: reasonTopicNotFound, Message: fmt.Sprintf(
			"%s has no topic %q, so it counts as empty; if nothing is going to create it, do so or correct kafka.topics", g.cluster.link, topic)}
		reading.Notices = append(reading.Notices, notice)
		if seen, ok := g.topicSeen[topic]; ok && now.Sub(seen) < topicGrace && !reading.IsIncomplete() {
			reading.Incomplete = source.Notice{Reason: reasonTopicNotFound, Message: fmt.Sprintf(
				"%s no longer shows topic %q; unless it was deleted, check the health of the brokers", g.cluster.link, topic)}
		}
		// The workers may be what creates it, and unless they start at the earliest offset they
		// must be there before its first message.
		if len(s.partitions) == 0 || g.spec.OffsetReset != v1alpha1.OffsetResetEarliest {
			reading.NeedsReplica = source.Notice{Reason: reasonTopicNotFound, Message: fmt.Sprintf(
				"%s has no topic %q, so a replica runs to create it or to meet its first message; create it, or correct kafka.topics", g.cluster.link, topic)}
		}
	}
}
