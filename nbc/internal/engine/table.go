package engine

// table finds transfers by key, oldest first, in constant time however many
// operations are outstanding.
type table struct {
	buckets []bucket // a power of two of them
	count   int
}

type bucket struct{ head, tail *transfer }

func (tb *table) bucket(k key) *bucket {
	spread := k.route * 0x9e3779b97f4a7c15 >> 32
	return &tb.buckets[(k.seq+spread)&uint64(len(tb.buckets)-1)]
}

func (tb *table) add(t *transfer) {
	if tb.count == len(tb.buckets) {
		tb.grow()
	}
	tb.count++
	b := tb.bucket(t.key)
	if b.head == nil {
		b.head = t
	} else {
		b.tail.chain = t
	}
	b.tail = t
}

func (tb *table) grow() {
	old := *tb
	*tb = table{buckets: make([]bucket, max(4, 2*len(old.buckets)))}
	old.each(func(t *transfer) {
		t.chain = nil
		tb.add(t)
	})
}

// find returns the oldest transfer with a key, or nil.
func (tb *table) find(k key) *transfer {
	if tb.count == 0 {
		return nil
	}
	t := tb.bucket(k).head
	for t != nil && t.key != k {
		t = t.chain
	}
	return t
}

func (tb *table) remove(t *transfer) {
	tb.count--
	b := tb.bucket(t.key)
	link := &b.head
	for *link != t {
		if b.tail == t && (*link).chain == t {
			b.tail = *link
		}
		link = &(*link).chain
	}
	*link, t.chain = t.chain, nil
}

// each visits transfers of the same key oldest first. visit may remove the one
// that it is given.
func (tb *table) each(visit func(*transfer)) {
	if tb.count == 0 {
		return
	}
	for _, b := range tb.buckets {
		for t := b.head; t != nil; {
			next := t.chain
			visit(t)
			t = next
		}
	}
}

// queue is a first-in, first-out list that can also lose a transfer from its
// middle.
type queue struct{ head, tail *transfer }

func (q *queue) push(t *transfer) {
	t.prev, t.next = q.tail, nil
	if q.tail == nil {
		q.head = t
	} else {
		q.tail.next = t
	}
	q.tail = t
}

func (q *queue) remove(t *transfer) {
	if t.prev == nil {
		q.head = t.next
	} else {
		t.prev.next = t.next
	}
	if t.next == nil {
		q.tail = t.prev
	} else {
		t.next.prev = t.prev
	}
}

func (q *queue) each(visit func(*transfer)) {
	for t := q.head; t != nil; t = t.next {
		visit(t)
	}
}
