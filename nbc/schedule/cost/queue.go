package cost

// An event is a message's reaching a port.
type event struct {
	time    float64
	message int32
}

func (e event) before(other event) bool {
	return e.time < other.time || e.time == other.time && e.message < other.message
}

// A queue is a binary heap with the earliest event on top. container/heap would allocate for each of millions.
type queue []event

func (q *queue) push(e event) {
	*q = append(*q, e)
	heap, i := *q, len(*q)-1
	for ; i > 0 && e.before(heap[(i-1)/2]); i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i] = e
}

func (q *queue) pop() event {
	heap, n := *q, len(*q)-1
	top, last, i := heap[0], heap[n], 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && heap[child+1].before(heap[child]) {
			child++
		}
		if !heap[child].before(last) {
			break
		}
		heap[i], i = heap[child], child
	}
	heap[i], *q = last, heap[:n]
	return top
}
