package kafka

import (
	"context"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

type groupState int

const (
	// unknownState changes no figure, so a failure to describe a group fails no reading. It is also
	// the state of a group that has not committed yet, and of one on the Streams protocol.
	unknownState groupState = iota
	// empty is a group that its members have left.
	empty
	// standalone is a group that nobody has joined, as when its consumers assign() their partitions.
	standalone
	stable
	rebalancing
)

// groupStates holds the names that both of Kafka's group protocols use.
var groupStates = map[string]groupState{
	"Empty": empty, "Stable": stable,
	"PreparingRebalance": rebalancing, "CompletingRebalance": rebalancing, "Assigning": rebalancing, "Reconciling": rebalancing,
}

type description struct {
	state groupState
	// clientIDs has one entry for each member.
	clientIDs []string
}

// commitsEarly reports whether a member has the default name of a client that, by default,
// commits in the background whatever it has handed to the application.
func (d description) commitsEarly() bool {
	return slices.ContainsFunc(d.clientIDs, func(id string) bool { return strings.HasPrefix(id, "rdkafka") || strings.HasPrefix(id, "aiokafka") })
}

func (c *cluster) describeGroups(ctx context.Context, queries []*lagQuery) {
	if len(queries) == 0 {
		return
	}
	described, groups := map[string]description{}, groupsOf(queries)
	for _, shard := range c.client.RequestSharded(ctx, &kmsg.DescribeGroupsRequest{Groups: groups}) {
		if response, ok := shard.Resp.(*kmsg.DescribeGroupsResponse); ok && shard.Err == nil {
			for _, group := range response.Groups {
				d := description{state: groupStates[group.State]}
				if d.state == empty && group.ProtocolType == "" {
					d.state = standalone
				}
				for _, member := range group.Members {
					d.clientIDs = append(d.clientIDs, member.ClientID)
				}
				described[group.Group] = d
			}
		}
	}
	// A group on the newer protocol looks dead to the older request.
	if rest := slices.DeleteFunc(slices.Clone(groups), func(g string) bool { return described[g].state != unknownState }); len(rest) > 0 {
		for _, shard := range c.client.RequestSharded(ctx, &kmsg.ConsumerGroupDescribeRequest{Groups: rest}) {
			if response, ok := shard.Resp.(*kmsg.ConsumerGroupDescribeResponse); ok && shard.Err == nil {
				for _, group := range response.Groups {
					d := description{state: groupStates[group.State]}
					for _, member := range group.Members {
						d.clientIDs = append(d.clientIDs, member.ClientID)
					}
					described[group.Group] = d
				}
			}
		}
	}
	for _, s := range queries {
		s.description, s.described = described[s.group], true
	}
}
