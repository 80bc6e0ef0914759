package schedule

import (
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A scanner takes the words of one line of text. After its first mistake it
// returns zeros.
type scanner struct {
	rest string
	err  *Error
}

func (s *scanner) fail(format string, args ...any) {
	if s.err == nil {
		s.err = errorAt(ErrInvalid, 0, format, args...)
	}
	s.rest = ""
}

func (s *scanner) expected(what string) {
	if found := s.peek(); found != "" {
		s.fail("expected %s, found %.40q", what, found)
	} else {
		s.fail("expected %s at the end of the line", what)
	}
}

// peek returns the next word or punctuation mark, or "" at a comment or the end.
func (s *scanner) peek() string {
	s.rest = strings.TrimLeftFunc(s.rest, unicode.IsSpace)
	if s.rest == "" || s.rest[0] == '#' {
		return ""
	}
	n := strings.IndexFunc(s.rest, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`[:]=#"`, r) })
	switch {
	case n < 0:
		return s.rest
	case n == 0:
		return s.rest[:1]
	}
	return s.rest[:n]
}

func (s *scanner) skip() {
	n := len(s.peek())
	s.rest = s.rest[n:]
}

// accept takes the next word if it is this one, in any letter case.
func (s *scanner) accept(word string) bool {
	found := strings.EqualFold(s.peek(), word)
	if found {
		s.skip()
	}
	return found
}

func (s *scanner) expect(word string) {
	if !s.accept(word) {
		s.expected(strconv.Quote(word))
	}
}

// number takes a decimal number from 0 to limit.
func (s *scanner) number(what string, limit uint64) uint64 {
	word := s.peek()
	if s.err != nil || word == "" || strings.Trim(word, "0123456789") != "" {
		s.expected(what)
		return 0
	}
	n, err := strconv.ParseUint(word, 10, 64)
	if err != nil || n > limit {
		s.err, s.rest = errorAt(ErrLimit, 0, "%.40s is too large for %s; the most is %d", word, what, limit), ""
		return 0
	}
	s.skip()
	return n
}

// name takes a Go string literal, or else the rest of the line.
func (s *scanner) name() string {
	if s.peek() != `"` {
		name, _, _ := strings.Cut(s.rest, "#")
		if name = strings.TrimSpace(name); name == "" {
			s.expected("a name")
		} else if !utf8.ValidString(name) || strings.ContainsAny(name, "“”") {
			s.fail("write the name in UTF-8, with straight quotes or none")
		}
		s.rest = ""
		return name
	}
	literal, err := strconv.QuotedPrefix(s.rest)
	if err != nil {
		s.fail("the name lacks its closing quote, or has a bad escape")
		return ""
	}
	s.rest = s.rest[len(literal):]
	name, _ := strconv.Unquote(literal)
	return name
}

func (s *scanner) slot() Slot {
	if s.accept("scratch") {
		return Scratch
	}
	if word := s.peek(); len(word) < 2 || word[0] != 'b' && word[0] != 'B' || word[1] < '0' || word[1] > '9' {
		s.expected("a buffer such as b0 or scratch")
		return Scratch
	}
	s.rest = s.rest[1:]
	return Buffer(int(s.number("a buffer number", MaxBuffers-1)))
}

// span takes a range such as b0[8:24].
func (s *scanner) span() (Operand, uint64) {
	slot := s.slot()
	s.expect("[")
	start := s.number("an offset", MaxBufferLen)
	s.expect(":")
	end := s.number("an end offset", MaxBufferLen)
	s.expect("]")
	if end < start {
		s.fail("%v[%d:%d] ends before it starts", slot, start, end)
	}
	return Operand{slot, start}, end - start
}

// spanOf takes a range of n bytes.
func (s *scanner) spanOf(n uint64) Operand {
	o, got := s.span()
	if got != n {
		s.fail("%s has %d bytes, but the destination has %d", o.Range(got), got, n)
	}
	return o
}

// peer takes a rank and an optional tag.
func (s *scanner) peer() (peer int, tag uint32) {
	s.accept("rank")
	peer = int(s.number("a rank", MaxRanks-1))
	if s.accept("tag") {
		tag = uint32(s.number("a tag", math.MaxUint32))
	}
	return peer, tag
}
