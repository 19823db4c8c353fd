package pods

import (
	"math"
	"math/rand/v2"
	"time"
)

// settleTime is how long a pod must have been Ready to carry its usual share.
const settleTime = time.Minute

// sampleSize is how many of n pods to read.
func sampleSize(n int) int {
	if n <= 3 {
		return n
	}
	// (1.96 / 0.5)²: 95% of sample means lie within half a standard deviation of the truth.
	const x = 15.3664
	return int(math.Ceil(float64(n) * x / (float64(n) + x - 1)))
}

// member is a ready pod.
type member struct {
	*Pod
	young bool
}

// population is the ready pods in the order in which to ask them: the settled ones,
// then the young, each shuffled.
type population struct {
	members []member
	young   int
	// unready counts the pods left out.
	unready int
	// addressedUnready is those of them that have an address, shuffled.
	addressedUnready []*Pod
}

func newPopulation(pods []Pod, now time.Time, random *rand.Rand) population {
	p := population{members: make([]member, 0, len(pods))}
	var young []member
	for i := range pods {
		switch since, ready := pods[i].ReadySince.Get(); {
		case pods[i].IP == "":
			p.unready++
		case !ready:
			p.unready, p.addressedUnready = p.unready+1, append(p.addressedUnready, &pods[i])
		case now.Sub(since) < settleTime:
			young = append(young, member{&pods[i], true})
		default:
			p.members = append(p.members, member{&pods[i], false})
		}
	}
	for _, group := range [][]member{p.members, young} {
		random.Shuffle(len(group), func(i, j int) { group[i], group[j] = group[j], group[i] })
	}
	random.Shuffle(len(p.addressedUnready), func(i, j int) {
		p.addressedUnready[i], p.addressedUnready[j] = p.addressedUnready[j], p.addressedUnready[i]
	})
	p.members, p.young = append(p.members, young...), len(young)
	return p
}

func (p population) size() int { return len(p.members) }

// estimate scales what some pods showed up to all of them. Settled and young pods are
// scaled apart: just after a surge the few settled ones hold nearly all of the work,
// and all of them are in the sample.
type estimate struct{ settled, young ratio }

type ratio struct{ amount, weight float64 }

func (e *estimate) add(from member, amount, weight float64) {
	part := &e.settled
	if from.young {
		part = &e.young
	}
	part.amount += amount
	part.weight += weight
}

func (e *estimate) empty() bool { return e.settled.weight+e.young.weight == 0 }

func (e *estimate) total(p population) float64 {
	if e.empty() {
		return 0
	}
	if e.settled.weight == 0 || e.young.weight == 0 {
		return (e.settled.amount + e.young.amount) / (e.settled.weight + e.young.weight) * float64(p.size())
	}
	return e.settled.amount/e.settled.weight*float64(p.size()-p.young) + e.young.amount/e.young.weight*float64(p.young)
}
