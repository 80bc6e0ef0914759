package shm

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/rondo-hpc/rondo/transport"
)

const (
	processBudget = 8 << 20
	processCell   = 64 << 10
)

// processes is the transport of a rank that is a process. The ranks of a host
// share one sparse memfd: boards and pairs at its start, then an arena for each
// rank. Each rank sleeps on an eventfd.
type processes struct {
	endpoint
	cfg    transport.Config
	cards  []card
	peers  map[int]*processLink // by rank in the job
	fds    []int                // the memfd, then each rank's eventfd
	shared []byte

	arena   arena
	windows windows
	lending lending
	habits  habits

	bell      *os.File // our own eventfd
	listening sync.WaitGroup
}

// card is what a rank tells the others when it opens.
type card struct {
	identity
	problem string // why it shares memory with nobody
}

type identity struct {
	Leader uint32
	CPU    int32 // the only one that it may use, or -1
	Proof  processProof
}

func openProcesses(ctx context.Context, cfg transport.Config) (transport.Transport, error) {
	t := &processes{cfg: cfg, peers: map[int]*processLink{}, habits: habits{index: map[extent]int{}}}
	m, problem := meet(ctx, cfg)
	defer m.close()

	mine, _ := binary.Append(nil, binary.LittleEndian, identity{uint32(m.leader), onlyCPU(), t.lending.init()})
	if problem != nil {
		mine = append(mine, problem.Error()...)
	}
	all, err := cfg.Allgather(ctx, mine)
	if err != nil {
		return nil, err
	}
	t.cards = make([]card, len(all))
	var locals []int
	for rank, raw := range all {
		c := &t.cards[rank]
		n, err := binary.Decode(raw, binary.LittleEndian, &c.identity)
		if err != nil {
			return nil, fmt.Errorf("shm: the card of rank %d: %w", rank, err)
		}
		if c.problem = string(raw[n:]); c.problem == "" && int(c.Leader) == m.leader {
			locals = append(locals, rank)
		}
	}
	if problem != nil {
		return transport.Unavailable(fmt.Errorf("rank %d cannot share memory: %w", cfg.Rank, problem)), nil
	}
	if err := t.connect(ctx, m, locals); err != nil {
		return nil, errors.Join(fmt.Errorf("shm: %w", err), t.Close())
	}
	return t, nil
}

func (t *processes) connect(ctx context.Context, m *meeting, locals []int) (err error) {
	ranks := len(locals)
	if m.conn != nil {
		t.fds, err = m.take(ctx, 1+ranks)
	} else if err = t.createFiles(ranks); err == nil {
		err = m.give(ctx, t.fds)
	}
	if err != nil {
		return err
	}
	g := geometryFor(ranks, processBudget, processCell)
	t.shared, err = unix.Mmap(t.fds[0], 0, pairsStart(ranks)+pairIndex(0, ranks)*g.pairSize(), readWrite, unix.MAP_SHARED)
	if err != nil {
		return fmt.Errorf("mapping the memory of %d ranks: %w", ranks, err)
	}

	self := slices.Index(locals, t.cfg.Rank)
	t.init(t, self, ranks, g, t.shared, t.cfg.Wake)
	t.arena = newArena(t.fds[0], self)
	t.windows = windows{fd: t.fds[0]}
	allowJobToRead()
	cpus := make([]int32, ranks)
	for local, rank := range locals {
		cpus[local] = t.cards[rank].CPU
		if local != self {
			l := &processLink{owner: t, proof: t.cards[rank].Proof}
			l.init(&t.endpoint, local)
			t.peers[rank] = l
		}
	}
	t.seatAll(cpus)

	t.bell = os.NewFile(uintptr(t.fds[1+self]), "eventfd")
	t.fds[1+self] = -1
	t.listening.Go(func() {
		for count := make([]byte, 8); ; t.cfg.Wake() {
			if _, err := t.bell.Read(count); err != nil {
				return
			}
		}
	})
	return nil
}

func onlyCPU() int32 {
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil || allowed.Count() != 1 {
		return -1
	}
	cpu := 0
	for !allowed.IsSet(cpu) {
		cpu++
	}
	return int32(cpu)
}

const readWrite = unix.PROT_READ | unix.PROT_WRITE

func pairsStart(ranks int) int { return roundUp(boardsSize(ranks), pageSize) }

func (t *processes) createFiles(ranks int) error {
	memfd, err := unix.MemfdCreate("rondo", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return os.NewSyscallError("memfd_create", err)
	}
	t.fds = []int{memfd}
	if err := unix.Ftruncate(memfd, arenaStart(ranks)); err != nil {
		return fmt.Errorf("sizing a sparse memfd, which needs ulimit -f unlimited: %w", err)
	}
	if _, err := unix.FcntlInt(uintptr(memfd), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK|unix.F_SEAL_GROW|unix.F_SEAL_SEAL); err != nil {
		return os.NewSyscallError("sealing a memfd", err)
	}
	for range ranks {
		fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
		if err != nil {
			return os.NewSyscallError("eventfd", err)
		}
		t.fds = append(t.fds, fd)
	}
	return nil
}

func (t *processes) pairMemory(low, high int) []byte {
	size := t.geometry.pairSize()
	return t.shared[pairsStart(len(t.links))+pairIndex(low, high)*size:][:size]
}

var ring = binary.NativeEndian.AppendUint64(nil, 1)

func (t *processes) wake(rank int) {
	_, _ = unix.Write(t.fds[1+rank], ring) // fails only when the count is full, which also wakes
}

func (t *processes) Link(peer int) (transport.Link, error) {
	if l := t.peers[peer]; l != nil {
		return l, nil
	}
	if peer >= 0 && peer < len(t.cards) && t.cards[peer].problem != "" {
		return nil, fmt.Errorf("rank %d cannot share memory: %s", peer, t.cards[peer].problem)
	}
	return nil, fmt.Errorf("rank %d is on another host, or in another network namespace", peer)
}

func (t *processes) Revoke() { t.revoke() }

func (t *processes) Close() (err error) {
	if t.bell != nil {
		t.Revoke()
		err = t.bell.Close()
		t.listening.Wait()
	}
	t.windows.unmapAll()
	if t.shared != nil {
		err = errors.Join(err, unix.Munmap(t.shared))
	}
	for _, fd := range t.fds {
		if fd >= 0 {
			unix.Close(fd)
		}
	}
	t.bell, t.shared, t.fds = nil, nil, nil
	return err
}

// Alloc takes memory from this rank's arena.
func (t *processes) Alloc(n int) ([]byte, func(), error) { return t.arena.alloc(n) }
