package tcp

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/rondo-hpc/rondo/transport"
	"github.com/rondo-hpc/rondo/transport/transporttest"
)

// BenchmarkExchange has two spinning ranks send each other a message at once.
func BenchmarkExchange(b *testing.B) {
	for _, size := range []int{8, 4 << 10, 64 << 10, 256 << 10, 1 << 20, 16 << 20} {
		b.Run(fmt.Sprint("frames/", size), func(b *testing.B) { benchmark(b, size, exchangeFrames) })
		if size >= 64<<10 {
			b.Run(fmt.Sprint("placed/", size), func(b *testing.B) { benchmark(b, size, exchangePlaced) })
		}
	}
}

type exchange func(r *transporttest.Rank, link transport.Link, dst, src []byte)

func benchmark(b *testing.B, size int, once exchange) {
	b.SetBytes(int64(size))
	b.ReportAllocs()
	transporttest.Each(transporttest.Open(b, Open, 2, transport.Config{}), func(r *transporttest.Rank) {
		link, dst, src := r.To(1-r.ID), make([]byte, size), bytes.Repeat([]byte{1}, size)
		r.Put(link, transport.Header{}, nil)
		r.Next(link)
		link.Release()
		once(r, link, dst, src)
		if r.ID == 0 {
			b.ResetTimer()
			defer b.StopTimer()
		}
		for range b.N {
			once(r, link, dst, src)
		}
	})
}

func turn(r *transporttest.Rank) {
	r.Flush()
	if _, err := r.Poll(); err != nil {
		r.Errorf("%v", err)
		r.FailNow()
	}
}

func exchangeFrames(r *transporttest.Rank, link transport.Link, dst, src []byte) {
	for {
		if n := min(len(src), maxBody); n > 0 && link.Send(transport.Header{}, src[:n]) {
			src = src[n:]
			r.Flush()
		}
		for _, body, ok := link.Peek(); ok && len(dst) > 0; _, body, ok = link.Peek() {
			dst = dst[copy(dst, body):]
			link.Release()
		}
		if len(dst)+len(src) == 0 {
			return
		}
		turn(r)
	}
}

func exchangePlaced(r *transporttest.Rank, link transport.Link, dst, src []byte) {
	placer := link.(transport.Placer)
	token, _ := placer.Advertise(0, dst)
	for !link.Send(transport.Header{A: token.A, B: token.B}, nil) {
		turn(r)
	}
	h, _, ok := link.Peek()
	for ; !ok; h, _, ok = link.Peek() {
		turn(r)
	}
	link.Release()
	placer.Place(1, transport.Token{A: h.A, B: h.B}, src)
	for left := 2; left > 0; {
		if _, ok := placer.Placed(); ok {
			left--
		} else {
			turn(r)
		}
	}
}
