package check

import (
	"cmp"
	"hash/maphash"
	"slices"

	"github.com/rondo-hpc/rondo/nbc/schedule"
)

// Results proves what Job does with no specification, then says what each
// written range of the callers' buffers holds, by rank, buffer and offset.
func Results(job []*schedule.Schedule) ([]Output, error) {
	m, err := run(job, nil)
	if err != nil {
		return nil, err
	}
	var outputs []Output
	lists := map[value][]Input{}
	room := m.limit
	for rank, r := range m.ranks {
		for buffer, mem := range r.slots[1:] {
			for _, p := range coalesce(mem.written) {
				if lists[p.value] == nil {
					if room -= m.terms.count(p.value); room < 0 {
						return nil, failure(ErrLimit, m.writerOf(rank, p), "its results combine more than %d inputs", m.limit)
					}
					lists[p.value] = m.terms.flatten(nil, p.value, m.limit)
				}
				outputs = append(outputs, Output{rank, buffer, p.start, p.len(), lists[p.value]})
			}
		}
	}
	return outputs, nil
}

// A verifier compares a finished machine with a specification.
type verifier struct {
	*machine
	spec      *Spec
	seed      maphash.Seed
	proved    map[uint64][]proof // reductions, by a hash of their inputs
	got, want []Input
	hashed    []Input // the last list that was hashed
	lastHash  uint64
}

// A proof is an output that has been found right, with its coalesced contents.
type proof struct {
	Output
	contents []piece
}

func (m *machine) verify(spec *Spec) error {
	v := verifier{machine: m, spec: spec, seed: maphash.MakeSeed(), proved: map[uint64][]proof{}}
	for _, o := range spec.Outputs {
		if err := v.output(o); err != nil {
			return err
		}
	}
	if err := v.nothingElseWritten(); err != nil || !spec.Barrier {
		return err
	}
	for rank := range m.ranks {
		for other := range m.ranks {
			if m.ranks[rank].heard.Bit(other) == 0 {
				return failure(ErrResult, nil, "rank %d can finish before rank %d starts", rank, other)
			}
		}
	}
	return nil
}

// contents lists an output's pieces. The list lasts until the next call.
func (v *verifier) contents(o Output) []piece {
	var mem memory
	if o.Buffer < len(v.ranks[o.Rank].slots)-1 {
		mem = v.ranks[o.Rank].slots[o.Buffer+1]
	}
	if mem.first == unwritten && (v.spec.Buffers == nil || o.Buffer < len(v.spec.Buffers[o.Rank])) {
		mem.first = v.firstContents(v.spec, o.Rank, o.Buffer) // no step touched it
	}
	v.out = mem.pieces(v.out, o.Offset, o.Offset+o.Len)
	return v.out
}

// output proves one output. A reduction that is replicated is expanded only once.
func (v *verifier) output(o Output) error {
	switch {
	case o.Len == 0:
		return nil
	case len(o.From) == 1:
		return v.expand(o)
	}
	key := v.hash(o.From)
	twin := slices.IndexFunc(v.proved[key], func(p proof) bool { return p.Len == o.Len && (same(p.From, o.From) || slices.Equal(p.From, o.From)) })
	contents := slices.Clone(coalesce(v.contents(o)))
	if twin < 0 {
		v.proved[key] = append(v.proved[key], proof{o, contents})
		return v.expand(o)
	}
	first := v.proved[key][twin]
	for i, p := range contents {
		if q := first.contents[i]; p.value != q.value || p.len() != q.len() {
			if err := v.expand(o); err != nil || !v.spec.SameBits {
				return err
			}
			return failure(ErrResult, append(v.writerOf(first.Rank, q), v.writerOf(o.Rank, p)...),
				"rank %d %s and rank %d %s group or order their inputs differently, so their bits may differ",
				first.Rank, span(schedule.Buffer(first.Buffer), q), o.Rank, span(schedule.Buffer(o.Buffer), p))
		}
	}
	return nil
}

// hash does not read a list again that every rank's output shares.
func (v *verifier) hash(inputs []Input) uint64 {
	if !same(inputs, v.hashed) {
		var hash maphash.Hash
		hash.SetSeed(v.seed)
		for _, in := range inputs {
			maphash.WriteComparable(&hash, in)
		}
		v.hashed, v.lastHash = inputs, hash.Sum64()
	}
	return v.lastHash
}

// same reports whether two lists are one piece of memory.
func same(a, b []Input) bool { return len(a) == len(b) && len(a) > 0 && &a[0] == &b[0] }

// expand compares the inputs of each piece of an output with those specified.
func (v *verifier) expand(o Output) error {
	v.want = v.ordered(append(v.want[:0], o.From...))
	var last piece
	for _, p := range v.contents(o) {
		if last.len() > 0 && last.plus(last.len()) == p.value {
			last = p // a further segment of what was just proved
			continue
		}
		last = p
		skip := p.start - o.Offset
		v.got = v.ordered(v.terms.flatten(v.got, p.value, len(o.From)+1))
		if !slices.EqualFunc(v.got, v.want, func(got, want Input) bool { want.Offset += skip; return got == want }) {
			return failure(ErrResult, v.writerOf(o.Rank, p), "rank %d %s holds %s, but should hold %s",
				o.Rank, span(schedule.Buffer(o.Buffer), p),
				formatInputs(v.terms.flatten(nil, p.value, shown), v.terms.count(p.value), 0, p.len()),
				formatInputs(o.From, len(o.From), skip, p.len()))
		}
	}
	return nil
}

// ordered sorts inputs if their order does not matter.
func (v *verifier) ordered(inputs []Input) []Input {
	if v.spec.Commutative {
		slices.SortFunc(inputs, compareInputs)
	}
	return inputs
}

func compareInputs(a, b Input) int {
	return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Buffer, b.Buffer), cmp.Compare(a.Offset, b.Offset))
}

// nothingElseWritten walks the written pieces and the outputs side by side.
func (v *verifier) nothingElseWritten() error {
	start := func(o Output) Input { return Input{o.Rank, o.Buffer, o.Offset} }
	outputs := slices.Clone(v.spec.Outputs)
	slices.SortFunc(outputs, func(a, b Output) int { return compareInputs(start(a), start(b)) })
	for rank, r := range v.ranks {
		for buffer, mem := range r.slots[1:] {
			var covered uint64 // outputs passed so far reach this offset
			for _, p := range mem.written {
				for len(outputs) > 0 && compareInputs(start(outputs[0]), Input{rank, buffer, max(covered, p.start)}) <= 0 {
					if o := outputs[0]; o.Rank == rank && o.Buffer == buffer {
						covered = max(covered, o.Offset+o.Len)
					}
					outputs = outputs[1:]
				}
				if covered < p.end {
					return failure(ErrResult, v.writerOf(rank, p), "rank %d writes %s, which is not all output",
						rank, span(schedule.Buffer(buffer), p.cut(covered, p.end)))
				}
			}
		}
	}
	return nil
}

// writerOf returns the step that wrote a piece, if any did.
func (m *machine) writerOf(rank int, p piece) []step {
	if p.writer == untouched {
		return nil
	}
	return []step{{m.programs[rank], p.writer}}
}
