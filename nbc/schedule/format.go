// Package schedule builds, validates, reads and prints schedules: one rank's
// part in a collective, as rounds of sends, receives, copies and reductions.
//
// A schedule is a string of little-endian bytes with no padding and no
// pointers, which the progress engine runs as it stands. Fields fall at any
// address, so each is read through encoding/binary and never through a cast.
// docs/schedule-format.md specifies the bytes.
//
// The package also builds with gccgo 12, to be tested on SPARC, so it uses
// neither generics nor anything newer than Go 1.18's standard library.
package schedule

// Version is the version of the byte format that this package reads and writes.
const Version = 1

// Limits on one schedule.
const (
	MaxRanks     = 1 << 20 // ranks in the job
	MaxBuffers   = 1 << 21 // caller's buffers
	MaxSteps     = 1 << 24 // steps, not counting delimiters
	MaxName      = 255     // bytes in the name
	MaxBytes     = 1 << 30 // encoded length
	MaxScratch   = 1 << 36 // bytes of scratch
	MaxBufferLen = 1 << 62 // bytes in a caller's buffer
)

// An encoding is: header, name, steps, buffer table, checksum. The table
// follows the steps because a builder learns it from them.
const (
	magic = "\x89RSC"

	versionAt = 4  // uint16
	flagsAt   = 6  // uint8
	nameLenAt = 7  // uint8
	roundsAt  = 8  // uint32
	lengthAt  = 12 // uint64
	rankAt    = 20 // uint32
	sizeAt    = 24 // uint32
	elemAt    = 28 // uint64
	scratchAt = 36 // uint64
	buffersAt = 44 // uint32
	headerLen = 48

	flagReduces = 1

	writtenAt = 8 // in a table entry, after the uint64 length
	entryLen  = 9

	checksumLen = 4

	minLen = headerLen + 1 + checksumLen
)

// A step is its kind, a length, then:
//
//	Send        src  peer tag
//	Recv        dst  peer tag
//	RecvReduce  dst  peer tag  src  order
//	Copy        dst  src
//	Reduce      dst  src  src2
const (
	lenAt   = 1
	dstAt   = 9
	peerAt  = 21
	tagAt   = 25
	src2At  = 33
	orderAt = 41

	operandLen = 12
)

// The encoded length of each kind. An interpreter that adds the constant for the kind
// it has just dispatched on need not wait for a look-up, as Step.Next does.
const (
	SendLen       = 29
	RecvLen       = 29
	RecvReduceLen = 42
	CopyLen       = 33
	ReduceLen     = 45
	DelimiterLen  = 1
)

// Indexed by any byte, so that look-ups need no bounds check.
var (
	stepLen = [256]uint8{Send: SendLen, Recv: RecvLen, RecvReduce: RecvReduceLen, Copy: CopyLen, Reduce: ReduceLen, EndRound: DelimiterLen, End: DelimiterLen}
	srcAt   = [256]uint8{Send: 9, RecvReduce: 29, Copy: 21, Reduce: 21}
)
