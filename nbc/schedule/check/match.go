package check

import (
	"cmp"
	"slices"

	"github.com/rondo-hpc/rondo/nbc/schedule"
)

// A Message is a send and the receive that it meets.
type Message struct {
	Send, Recv Place
	Tag        uint32
	Len        uint64
	Reduced    bool // the receiver reduces it on arrival
}

// Messages pairs a job's sends with its receives, and proves nothing else.
// They come in the order of their sends: by rank, round, then step.
func Messages(job []*schedule.Schedule) ([]Message, error) {
	ps, err := load(job)
	if err != nil {
		return nil, err
	}
	var messages []Message
	for _, p := range ps {
		for i := range p.entries {
			send := step{p, int32(i)}
			if code := send.code(); code.Kind() == schedule.Send {
				recv := ps.partner(send)
				messages = append(messages, Message{send.place(), recv.place(), code.Tag(), code.Len(), recv.code().Kind().Reduces()})
			}
		}
	}
	return messages, nil
}

// An end is one side of a transfer.
type end struct {
	channel uint64 // peer, then tag
	index   int32
}

func channel(peer int, tag uint32) uint64 { return uint64(peer)<<32 | uint64(tag) }

// ends returns a program's sends or its receives by peer, tag and then position.
func (p *program) ends(sends bool) []end {
	var ends []end
	for i := range p.entries {
		code := step{p, int32(i)}.code()
		if kind := code.Kind(); kind.HasPeer() && (kind == schedule.Send) == sends {
			ends = append(ends, end{channel(code.Peer(), code.Tag()), int32(i)})
		}
	}
	slices.SortFunc(ends, func(a, b end) int {
		return cmp.Or(cmp.Compare(a.channel, b.channel), cmp.Compare(a.index, b.index))
	})
	return ends
}

// match sets every transfer's partner. Taking senders in rank order, each rank's
// sorted receives are met one after another.
func (ps programs) match() error {
	waiting := make([][]end, len(ps))
	for rank, p := range ps {
		waiting[rank] = p.ends(false)
	}
	for sender, p := range ps {
		for _, e := range p.ends(true) {
			send := step{p, e.index}
			receiver := send.code().Peer()
			want := channel(sender, send.code().Tag())
			if len(waiting[receiver]) == 0 || waiting[receiver][0].channel > want {
				return failure(ErrUnmatched, []step{send}, "rank %d has no receive for this send", receiver)
			}
			recv := step{ps[receiver], waiting[receiver][0].index}
			if waiting[receiver][0].channel < want {
				return neverSent(recv)
			}
			if sent, expected := send.code().Len(), recv.code().Len(); sent != expected {
				return failure(ErrUnmatched, []step{send, recv}, "a send of %d bytes meets a receive of %d", sent, expected)
			}
			send.entry().partner, recv.entry().partner = recv.index, send.index
			waiting[receiver] = waiting[receiver][1:]
		}
	}
	for rank, left := range waiting {
		if len(left) > 0 {
			return neverSent(step{ps[rank], left[0].index})
		}
	}
	return nil
}

func neverSent(recv step) error {
	return failure(ErrUnmatched, []step{recv}, "rank %d has no send for this receive", recv.code().Peer())
}
