package shm

import (
	"crypto/rand"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/transport"
)

// A process lends a buffer of its arena by its offset in the file, and any other
// by its address, for the kernel to copy from. The peer only ever reads.
const (
	inArena = iota + 1
	inProcess
)

const (
	arenaLendMin = 16 << 10
	// processLendMin pays for the system call.
	processLendMin = 256 << 10
	// uncachedLendMin is too long for a buffer to be in its writer's cache.
	uncachedLendMin = 8 << 20
)

// processProof lets a peer check that a process id means this process to it too,
// and that it may read our memory.
type processProof struct {
	PID     uint32
	Address uint64
	Value   [16]byte
}

// lending is what a process keeps in order to lend ordinary memory.
type lending struct{ proof *[16]byte }

func (g *lending) init() processProof {
	g.proof = new([16]byte)
	rand.Read(g.proof[:])
	return processProof{uint32(os.Getpid()), uint64(memory.Address(g.proof[:])), *g.proof}
}

// allowJobToRead lets the launcher's descendants, which are the job's ranks, read
// our memory where Yama would forbid it. Without that, messages go through cells.
func allowJobToRead() {
	if launcher, err := strconv.Atoi(os.Getenv("RONDO_LAUNCHER_PID")); err == nil && launcher > 1 {
		_ = unix.Prctl(unix.PR_SET_PTRACER, uintptr(launcher), 0, 0, 0) // fails without Yama
	}
}

type processLink struct {
	link
	owner *processes
	proof processProof

	checked, readable bool
	local             [1]unix.Iovec
	remote            [1]unix.RemoteIovec
}

// Lend always lends when CPU time is short, or a buffer is too long to be cached.
// Otherwise frames win for what the sender has just written: a reader would pull each
// line from the sender's cache, and the sender would have to take each one back to
// write it again. They also win if the sender is idle anyway, as both CPUs copy.
func (l *processLink) Lend(src []byte, about transport.Loan) (transport.Token, bool) {
	t := l.owner
	cached := !t.cfg.Crowded && len(src) < uncachedLendMin
	if len(src) < arenaLendMin || cached && (about.Written || about.Idle) {
		return transport.Token{}, false
	}
	if offset, ok := t.arena.offsetOf(src); ok {
		return transport.Token{A: uint64(offset), B: inArena}, true
	}
	if len(src) < processLendMin || about.Idle && !t.cfg.Crowded {
		return transport.Token{}, false
	}
	h := t.habits.of(src)
	if cached && h.rewritten(src) {
		return transport.Token{}, false
	}
	t.habits.lend(h, src)
	return transport.Token{A: uint64(memory.Address(src)), B: inProcess}, true
}

func (l *processLink) Borrow(t transport.Token, off, n int) []byte {
	offset := t.A + uint64(off)
	start, end := uint64(arenaStart(l.peer)), uint64(arenaStart(l.peer+1))
	if t.B != inArena || offset < start || offset > end-uint64(n) || l.peerRevoked() {
		return nil
	}
	return l.owner.windows.view(int64(offset), n)
}

func (l *processLink) Return() bool {
	memory.FenceReads()
	return !l.peerRevoked()
}

func (l *processLink) Fetch(t transport.Token, off int, dst []byte) bool {
	if !l.checked {
		l.checked, l.readable = true, l.proves()
	}
	return t.B == inProcess && l.readable && l.read(t.A+uint64(off), dst) && l.Return()
}

func (l *processLink) proves() bool {
	var value [len(l.proof.Value)]byte
	return l.read(l.proof.Address, value[:]) && value == l.proof.Value
}

func (l *processLink) read(address uint64, dst []byte) bool {
	l.local[0].Base = &dst[0]
	l.local[0].SetLen(len(dst))
	l.remote[0] = unix.RemoteIovec{Base: uintptr(address), Len: len(dst)}
	n, err := unix.ProcessVMReadv(int(l.proof.PID), l.local[:], l.remote[:], 0)
	l.local[0].Base = nil
	return err == nil && n == len(dst)
}
