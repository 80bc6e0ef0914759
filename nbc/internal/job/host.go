package job

import (
	"context"
	"net"
	"strconv"
	"sync"

	"github.com/rondo-hpc/rondo/internal/handshake"
)

const (
	purpose = "job"
	// watchRank, added to a rank in the handshake, marks its second TCP
	// connection. That one carries nothing, so that the kernel probes it even
	// while a large message is stuck in the first.
	watchRank = 1 << 30
)

// host makes j, which is rank 0, run the hub. It listens until the job ends, so
// that a second claimant of a rank is told at once.
func (m meeting) host(j *Job) *hub {
	h := newHub(m.size)
	h.stopAdmitting = func() { _ = m.listener.Close() }
	if addr, ok := m.listener.Addr().(*net.TCPAddr); ok && addr.IP.IsLoopback() {
		h.loopback = ipOf(addr)
	}
	h.attach(j)
	open, closeAll := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		handshake.Serve(m.listener, m.key, purpose, 0, func(conn net.Conn, rank int) {
			w := newWire(conn)
			defer w.close()
			defer context.AfterFunc(open, w.close)()
			if rank >= watchRank {
				h.watch(conn, rank-watchRank)
			} else {
				h.serve(w, rank)
			}
		})
	})
	j.hub = afterClose{j.hub, func() {
		h.stopAdmitting()
		closeAll()
		serving.Wait()
	}}
	return h
}

// serve talks to a process that has proved the key, until it hangs up. It is
// not part of the job before it sends its first message.
func (h *hub) serve(w *wire, rank int) {
	hello, err := readMessage(w.conn, maxRanks)
	if err != nil || hello.kind != kindJoin || len(hello.parts) != 1 {
		return
	}
	if size := string(hello.parts[0]); size != strconv.Itoa(h.size) || rank >= h.size {
		w.send(lost(0, "has a job of %d ranks, not %.20s", h.size, size))
		return
	}
	if refusal := h.enrol(rank, member{port: w, via: routedVia(w.conn)}); refusal != nil {
		w.send(*refusal)
		return
	}
	h.receive(rank, hello)
	h.conclude(lost(rank, "%v", w.read(h.size, func(m message) { h.receive(rank, m) })))
}

func (h *hub) watch(conn net.Conn, rank int) {
	if err := awaitSilence(conn); err != nil && rank < h.size {
		h.conclude(lost(rank, "%v", err))
	}
}

// awaitSilence returns an error if the host at the other end of a watching
// connection falls silent. If the process hangs up it returns nil, as only the
// first connection can tell why.
func awaitSilence(conn net.Conn) error {
	_, err := conn.Read(make([]byte, 1))
	if err == nil || isHangUp(err) {
		return nil
	}
	return whyLost(err)
}
