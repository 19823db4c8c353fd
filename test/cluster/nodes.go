package cluster

import (
	"context"

	"github.com/weir-autoscaler/weir/test/kubelet"
)

// StartKubelet starts a stand-in kubelet that ends with the cluster. With no nodes given, it has one
// that is large enough for any test.
func (c *Cluster) StartKubelet(ctx context.Context, nodes ...kubelet.Node) (*kubelet.Kubelet, error) {
	k, err := kubelet.Start(ctx, c.Clientset, c.path("logs", "pods"))
	if err != nil {
		return nil, err
	}
	c.OnStop(k.Stop)
	c.Kubelet = k
	if len(nodes) == 0 {
		nodes = []kubelet.Node{{Name: "weir-local"}}
	}
	for _, node := range nodes {
		if err := k.AddNode(ctx, node); err != nil {
			return nil, err
		}
	}
	return k, nil
}
