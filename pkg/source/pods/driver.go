package pods

import (
	"github.com/weir-autoscaler/weir/internal/driver"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/source"
	"github.com/weir-autoscaler/weir/pkg/source/remote"
)

// Driver describes this package to the catalog. It has no openers: each Scaler has its own, from Openers.
func Driver() driver.Driver {
	return driver.Driver{SecretKeys: []string{"username", "password", "token"}}
}

// Openers opens the source and the supplement for the pods in a directory.
func Openers(network *remote.Network, directory Directory) []driver.Opener {
	return []driver.Opener{
		driver.For(func(spec v1alpha1.PodsSource, access remote.Access) (source.Source, error) {
			return Open(network, directory, spec, access)
		}),
		driver.For(func(spec v1alpha1.PodMetrics, access remote.Access) (source.Source, error) {
			return Open(network, directory, v1alpha1.PodsSource{PodMetrics: spec}, access)
		}),
	}
}
