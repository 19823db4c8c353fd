package fill

import (
	"github.com/weir-autoscaler/weir/internal/driver"
	"github.com/weir-autoscaler/weir/pkg/source/remote"
)

// Driver describes this package to the catalog.
func Driver() driver.Driver {
	return driver.Driver{Openers: func(*remote.Network) []driver.Opener { return []driver.Opener{driver.For(Open)} }}
}
