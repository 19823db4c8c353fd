package pool

import (
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// largestAmount, a pebibyte, keeps sums over thousands of nodes within an int64.
const largestAmount = 1 << 50

// Resources are amounts as the scheduler counts them: CPU in thousandths, all else whole.
type Resources map[corev1.ResourceName]int64

// ResourcesOf converts a list, and leaves out what is zero.
func ResourcesOf(list corev1.ResourceList) Resources {
	amounts := make(Resources, len(list)+1)
	for name, quantity := range list {
		switch {
		case quantity.Sign() <= 0:
		case quantity.CmpInt64(largestAmount) > 0:
			amounts[name] = largestAmount
		case name == corev1.ResourceCPU:
			amounts[name] = min(quantity.MilliValue(), largestAmount)
		default:
			amounts[name] = quantity.Value()
		}
	}
	return amounts
}

// Add adds other to r.
func (r Resources) Add(other Resources) {
	for name, amount := range other {
		r[name] += amount
	}
}

// List converts r back.
func (r Resources) List() corev1.ResourceList {
	list := make(corev1.ResourceList, len(r))
	for name, amount := range r {
		list[name] = *quantityOf(name, amount)
	}
	return list
}

func quantityOf(name corev1.ResourceName, amount int64) *resource.Quantity {
	switch {
	case name == corev1.ResourceCPU:
		return resource.NewMilliQuantity(amount, resource.DecimalSI)
	case name == corev1.ResourcePods || extended(name):
		return resource.NewQuantity(amount, resource.DecimalSI)
	}
	return resource.NewQuantity(amount, resource.BinarySI)
}

// extended is true of GPUs and other devices.
func extended(name corev1.ResourceName) bool { return strings.Contains(string(name), "/") }

// vector holds one amount for each resource in a plan.
type vector []int64

// The first resources of every vector. These two are the ones that MaxLoadPercent caps.
const cpu, memory = 0, 1

func (v vector) add(other vector, times int64) {
	for r, amount := range other {
		v[r] += amount * times
	}
}

// lacks returns the first resource of which v has less than need, or -1. An overdrawn
// resource stops only those that ask for it.
func (v vector) lacks(need vector) int {
	for r, amount := range v {
		if need[r] > 0 && need[r] > amount {
			return r
		}
	}
	return -1
}

func (v vector) holds(need vector) bool { return v.lacks(need) < 0 }

// slots is how many times v holds need.
func (v vector) slots(need vector) int64 {
	if !v.holds(need) {
		return 0
	}
	slots := int64(math.MaxInt32)
	for r, amount := range v {
		if need[r] > 0 {
			slots = min(slots, amount/need[r])
		}
	}
	return slots
}
