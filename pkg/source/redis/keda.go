package redis

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/weir-autoscaler/weir/internal/kedatrigger"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

const defaultRedisThreshold, longestRedisKey = 5, 512

var kedaLookup = kedatrigger.Lookup{
	Orders: map[string][]kedatrigger.Origin{
		"address": kedatrigger.EnvLast, "sentinelUsername": kedatrigger.EnvLast, "sentinelPassword": kedatrigger.EnvLast, "sentinelMaster": kedatrigger.EnvLast,
		"host": kedatrigger.AuthLast, "port": kedatrigger.AuthLast, "username": kedatrigger.AuthLast, "password": kedatrigger.AuthLast, "tls": kedatrigger.AuthOnly,
	},
	Aliases: map[string]string{"addresses": "address", "hosts": "host", "ports": "port", "Cert": "cert"},
}

func listFromKEDA(s *kedatrigger.Settings) kedatrigger.Queue {
	source := &v1alpha1.RedisListSource{RedisServer: redisServer(s), Keys: []string{s.Required("listName", longestRedisKey)}}
	return kedatrigger.Queue{
		Source:    v1alpha1.Source{RedisList: source},
		Threshold: s.Whole("listLength", defaultRedisThreshold), Activation: s.Whole("activationListLength", 0),
	}
}

func streamFromKEDA(s *kedatrigger.Settings) kedatrigger.Queue {
	if !s.Has("consumerGroup") {
		s.Refuse("Weir reads a consumer group, not a stream's length; add consumerGroup to the trigger, and import again")
	}
	source := &v1alpha1.RedisStreamSource{RedisServer: redisServer(s), Stream: s.Required("stream", longestRedisKey), Group: s.Required("consumerGroup", longestRedisKey)}
	threshold, lag := s.Whole("pendingEntriesCount", defaultRedisThreshold), s.Whole("lagCount", 0)
	if lag > 0 {
		threshold = lag
		s.Note(kedatrigger.Lost, "metadata.lagCount", "KEDA counted only the entries that wait; "+kedatrigger.AddsHeldMessages)
	} else {
		s.Note(kedatrigger.Lost, "", "KEDA counted only the entries that workers hold; Weir adds those that wait, so under a backlog it runs far more replicas; check perReplica and maxReplicas")
	}
	s.DropUnused("consumerGroup is set", "streamLength")
	return kedatrigger.Queue{
		Source:    v1alpha1.Source{RedisStream: source},
		Threshold: threshold, Activation: s.Whole("activationLagCount", 0),
	}
}

func redisServer(s *kedatrigger.Settings) v1alpha1.RedisServer {
	server := v1alpha1.RedisServer{Cluster: strings.Contains(s.Type, "cluster")}
	if strings.Contains(s.Type, "sentinel") {
		server.SentinelMaster = s.Required("sentinelMaster", kedatrigger.LongestQueueName)
	} else {
		s.DropUnused("the trigger is not for Sentinel", "sentinelMaster", "sentinelUsername", "sentinelPassword")
	}
	addresses := redisAddresses(s)
	if len(addresses) > 1 && !server.Cluster && server.SentinelMaster == "" {
		addresses = addresses[:1]
		s.Note(kedatrigger.Differs, "", "only the first of the addresses is used, as in KEDA")
	}
	if s.Has("enableTLS") && s.Has("tls") {
		s.RefusedByKEDA("metadata.enableTLS", "its authentication sets tls too")
	}
	flagged, enabled := s.Flag("enableTLS", false), s.TLSEnabled()
	s.SettleTLS(flagged || enabled)
	scheme := "redis://"
	if flagged || enabled {
		scheme = "rediss://"
	}
	if server.Address = scheme + strings.Join(addresses, ","+scheme); slices.Contains(addresses, kedatrigger.Placeholder) {
		server.Address = scheme + kedatrigger.Placeholder
	}
	if server.Cluster {
		s.DropUnused("a cluster has one database", "databaseIndex")
	} else if database := s.Whole("databaseIndex", 0); database > 0 {
		server.Address += fmt.Sprintf("/%.0f", database)
	}
	if len(server.Address) > kedatrigger.LongestAddress {
		s.Refuse("the addresses are longer than the %d characters that Weir takes", kedatrigger.LongestAddress)
	}
	return server
}

// redisAddresses lists those given whole, and then those given as hosts and ports.
func redisAddresses(s *kedatrigger.Settings) (addresses []string) {
	if s.Has("address") {
		addresses = kedatrigger.List(s.Address("address"))
	}
	switch plain := s.Type == "redis" || s.Type == "redis-streams"; {
	case len(addresses) > 0 && (plain || !s.Has("host") || !s.Has("port")):
		s.DropUnused("address is set", "host", "port")
	case !s.Has("host") || !s.Has("port"):
		s.Refuse("address, or host and port, is missing")
	default:
		hosts, ports := strings.Split(s.Address("host"), ","), strings.Split(s.Text("port"), ",")
		if hosts[0] == kedatrigger.Placeholder || ports[0] == kedatrigger.Placeholder {
			return []string{kedatrigger.Placeholder}
		}
		if len(hosts) != len(ports) {
			s.Refuse("there must be as many ports as hosts")
			return nil
		}
		for i := range hosts {
			addresses = append(addresses, net.JoinHostPort(strings.TrimSpace(hosts[i]), strings.TrimSpace(ports[i])))
		}
	}
	if slices.ContainsFunc(addresses, func(address string) bool { return strings.Contains(address, "/") }) {
		s.Refuse("KEDA takes an address as host:port, and no URL")
	}
	return addresses
}
