package keda

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

const defaultRedisThreshold, longestRedisKey = 5, 512

var redisLookup = lookup{
	orders: map[string][]origin{
		"address": envLast, "sentinelUsername": envLast, "sentinelPassword": envLast, "sentinelMaster": envLast,
		"host": authLast, "port": authLast, "username": authLast, "password": authLast, "tls": authOnly,
	},
	aliases: map[string]string{"addresses": "address", "hosts": "host", "ports": "port", "Cert": "cert"},
}

func redisList(s *settings) queue {
	source := &v1alpha1.RedisListSource{RedisServer: redisServer(s), Keys: []string{s.required("listName", longestRedisKey)}}
	return queue{v1alpha1.Source{RedisList: source}, s.whole("listLength", defaultRedisThreshold), s.whole("activationListLength", 0)}
}

func redisStream(s *settings) queue {
	if !s.has("consumerGroup") {
		s.refuse("Weir reads a consumer group, not a stream's length; add consumerGroup to the trigger, and import again")
	}
	source := &v1alpha1.RedisStreamSource{RedisServer: redisServer(s), Stream: s.required("stream", longestRedisKey), Group: s.required("consumerGroup", longestRedisKey)}
	threshold, lag := s.whole("pendingEntriesCount", defaultRedisThreshold), s.whole("lagCount", 0)
	if lag > 0 {
		threshold = lag
		s.note(Lost, "metadata.lagCount", "KEDA counted only the entries that wait; "+addsHeldMessages)
	} else {
		s.note(Lost, "", "KEDA counted only the entries that workers hold; Weir adds those that wait, so under a backlog it runs far more replicas; check perReplica and maxReplicas")
	}
	s.dropUnused("consumerGroup is set", "streamLength")
	return queue{v1alpha1.Source{RedisStream: source}, threshold, s.whole("activationLagCount", 0)}
}

func redisServer(s *settings) v1alpha1.RedisServer {
	server := v1alpha1.RedisServer{Cluster: strings.Contains(s.Type, "cluster")}
	if strings.Contains(s.Type, "sentinel") {
		server.SentinelMaster = s.required("sentinelMaster", longestQueueName)
	} else {
		s.dropUnused("the trigger is not for Sentinel", "sentinelMaster", "sentinelUsername", "sentinelPassword")
	}
	addresses := redisAddresses(s)
	if len(addresses) > 1 && !server.Cluster && server.SentinelMaster == "" {
		addresses = addresses[:1]
		s.note(Differs, "", "only the first of the addresses is used, as in KEDA")
	}
	if s.has("enableTLS") && s.has("tls") {
		s.refusedByKEDA("metadata.enableTLS", "its authentication sets tls too")
	}
	flagged, enabled := s.flag("enableTLS", false), s.tlsEnabled()
	s.settleTLS(flagged || enabled)
	scheme := "redis://"
	if flagged || enabled {
		scheme = "rediss://"
	}
	if server.Address = scheme + strings.Join(addresses, ","+scheme); slices.Contains(addresses, placeholder) {
		server.Address = scheme + placeholder
	}
	if server.Cluster {
		s.dropUnused("a cluster has one database", "databaseIndex")
	} else if database := s.whole("databaseIndex", 0); database > 0 {
		server.Address += fmt.Sprintf("/%.0f", database)
	}
	if len(server.Address) > longestAddress {
		s.refuse("the addresses are longer than the %d characters that Weir takes", longestAddress)
	}
	return server
}

// redisAddresses lists those given whole, and then those given as hosts and ports.
func redisAddresses(s *settings) (addresses []string) {
	if s.has("address") {
		addresses = list(s.address("address"))
	}
	switch plain := s.Type == "redis" || s.Type == "redis-streams"; {
	case len(addresses) > 0 && (plain || !s.has("host") || !s.has("port")):
		s.dropUnused("address is set", "host", "port")
	case !s.has("host") || !s.has("port"):
		s.refuse("address, or host and port, is missing")
	default:
		hosts, ports := strings.Split(s.address("host"), ","), strings.Split(s.text("port"), ",")
		if hosts[0] == placeholder || ports[0] == placeholder {
			return []string{placeholder}
		}
		if len(hosts) != len(ports) {
			s.refuse("there must be as many ports as hosts")
			return nil
		}
		for i := range hosts {
			addresses = append(addresses, net.JoinHostPort(strings.TrimSpace(hosts[i]), strings.TrimSpace(ports[i])))
		}
	}
	if slices.ContainsFunc(addresses, func(address string) bool { return strings.Contains(address, "/") }) {
		s.refuse("KEDA takes an address as host:port, and no URL")
	}
	return addresses
}
