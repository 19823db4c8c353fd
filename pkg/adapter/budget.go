package adapter

import (
	"container/list"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// priority orders the writes that wait.
type priority int

const (
	// priorityIncrease is a wake or a scale-up.
	priorityIncrease priority = iota
	// priorityChange is any other change to what is decided, or to who decides.
	priorityChange
	// priorityFigures is the same decision with newer figures.
	priorityFigures
	priorities
)

const (
	// writesPerNamespace and writesInAll are the only limits on increases. Other writes may take
	// half of each, so an increase never waits for them.
	writesPerNamespace = 16
	writesInAll        = 2 * writesPerNamespace
	// slowWrite is when a write stops counting towards writesInAll, so that namespaces behind a
	// slow admission webhook cannot hold every turn.
	slowWrite = 500 * time.Millisecond
	// writesPerSecond limits all but increases.
	writesPerSecond = 300
)

// writer is granted a turn once for each request, and must call done. granted must not block.
type writer interface {
	namespace() string
	granted(done func())
}

// budget shares out one replica's status writes: by priority, then to each namespace in turn, then
// first come, first served.
type budget struct {
	mu      sync.Mutex
	queues  [priorities]queue
	waiting map[writer]place
	writing map[writer]bool
	// open counts the writes of each namespace, and recent those of all that are not yet slow.
	open    map[string]int
	recent  int
	limiter *rate.Limiter
	// refill is set while dispatch waits for the limiter.
	refill *time.Timer
}

// queue holds the waiting writers of one priority.
type queue struct {
	// turns lists the namespaces that have any.
	turns   []string
	writers map[string]*list.List
}

type place struct {
	priority priority
	element  *list.Element
}

func newBudget() *budget {
	b := &budget{
		waiting: map[writer]place{},
		writing: map[writer]bool{},
		open:    map[string]int{},
		limiter: rate.NewLimiter(writesPerSecond, writesPerSecond),
	}
	for p := range priorities {
		b.queues[p].writers = map[string]*list.List{}
	}
	return b
}

// request keeps a waiting writer's place unless its priority has changed. It does
// nothing for one whose turn it is.
func (b *budget) request(w writer, p priority) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if at, waiting := b.waiting[w]; b.writing[w] || waiting && at.priority == p {
		return
	}
	b.remove(w)
	q, namespace := &b.queues[p], w.namespace()
	if q.writers[namespace] == nil {
		q.writers[namespace], q.turns = list.New(), append(q.turns, namespace)
	}
	b.waiting[w] = place{p, q.writers[namespace].PushBack(w)}
	b.dispatch()
}

func (b *budget) withdraw(w writer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.remove(w)
}

func (b *budget) backlog() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.waiting)
}

func (b *budget) remove(w writer) {
	at, ok := b.waiting[w]
	if !ok {
		return
	}
	delete(b.waiting, w)
	q, namespace := &b.queues[at.priority], w.namespace()
	if q.writers[namespace].Remove(at.element); q.writers[namespace].Len() == 0 {
		delete(q.writers, namespace)
		q.turns = slices.DeleteFunc(q.turns, func(other string) bool { return other == namespace })
	}
}

func (b *budget) dispatch() {
	for p := range priorities {
		q, inAll, perNamespace := &b.queues[p], writesInAll, writesPerNamespace
		if p != priorityIncrease {
			inAll, perNamespace = inAll/2, perNamespace/2
		}
		for b.recent < inAll {
			i := slices.IndexFunc(q.turns, func(namespace string) bool { return b.open[namespace] < perNamespace })
			if i < 0 {
				break
			}
			if p != priorityIncrease && !b.pace() {
				return
			}
			namespace := q.turns[i]
			q.turns = append(slices.Delete(q.turns, i, i+1), namespace)
			b.grant(q.writers[namespace].Front().Value.(writer))
		}
	}
}

func (b *budget) grant(w writer) {
	namespace := w.namespace()
	b.remove(w)
	b.writing[w] = true
	b.open[namespace]++
	b.recent++
	slow := time.AfterFunc(slowWrite, func() { b.dispatchAfter(func() { b.recent-- }) })
	w.granted(func() {
		b.dispatchAfter(func() {
			delete(b.writing, w)
			if b.open[namespace]--; b.open[namespace] == 0 {
				delete(b.open, namespace)
			}
			if slow.Stop() {
				b.recent--
			}
		})
	})
}

// pace reports whether the rate allows one more write. If not, it has dispatch called again.
func (b *budget) pace() bool {
	if b.limiter.Allow() {
		return true
	}
	if b.refill == nil {
		b.refill = time.AfterFunc(slot/2, func() { b.dispatchAfter(func() { b.refill = nil }) })
	}
	return false
}

func (b *budget) dispatchAfter(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	b.dispatch()
}
