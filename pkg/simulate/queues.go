package simulate

// fifo is a queue that reuses its memory.
type fifo[T any] struct {
	items []T
	head  int
}

func (q *fifo[T]) len() int { return len(q.items) - q.head }
func (q *fifo[T]) first() T { return q.items[q.head] }

func (q *fifo[T]) push(item T) {
	if q.head > len(q.items)/2 && len(q.items) == cap(q.items) {
		q.items, q.head = q.items[:copy(q.items, q.items[q.head:])], 0
	}
	q.items = append(q.items, item)
}

// putBack returns an item to the front.
func (q *fifo[T]) putBack(item T) {
	if q.head == 0 {
		q.head = q.len() + 1
		q.items = append(make([]T, q.head), q.items...)
	}
	q.head--
	q.items[q.head] = item
}

func (q *fifo[T]) pop() T {
	q.head++
	return q.items[q.head-1]
}

// completion is a message that a pod will finish.
type completion struct {
	at, work float64
	pod      *pod
	// hadTurn says that it is through the shared bottleneck.
	hadTurn bool
}

// completions is a binary heap, soonest first. container/heap would allocate for each
// of a day's millions of messages.
type completions []completion

func (h *completions) push(c completion) {
	*h = append(*h, c)
	heap := *h
	for i := len(heap) - 1; i > 0 && heap[i].at < heap[(i-1)/2].at; i = (i - 1) / 2 {
		heap[i], heap[(i-1)/2] = heap[(i-1)/2], heap[i]
	}
}

func (h *completions) pop() completion {
	heap := *h
	soonest, last := heap[0], len(heap)-1
	heap[0], heap = heap[last], heap[:last]
	for i, child := 0, 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && heap[child+1].at < heap[child].at {
			child++
		}
		if heap[i].at <= heap[child].at {
			break
		}
		heap[i], heap[child] = heap[child], heap[i]
	}
	*h = heap
	return soonest
}
