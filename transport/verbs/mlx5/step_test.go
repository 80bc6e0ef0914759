package mlx5_test

import (
	"debug/elf"
	"encoding/binary"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/arch/arm64/arm64asm"
	"golang.org/x/arch/x86/x86asm"

	"github.com/rondo-hpc/rondo/internal/testenv"
	"github.com/rondo-hpc/rondo/transport/verbs/model"
)

// effect is what one instruction is about to do.
type effect struct {
	barrier, fence bool
	address        uint64 // zero if it touches no memory
	stored         int    // bytes; zero if it reads, even if it also writes
}

type cpu struct {
	arch, emulator, model string
	pc                    int    // its place among GDB's registers
	ret                   string // the return instruction
	orderedStores         bool
	decode                func(t *testing.T, code []byte, registers []uint64) effect
}

var cpus = []cpu{
	{"amd64", "qemu-x86_64", "Nehalem", 16, "\xc3", true, decodeAMD64},           // x86asm knows little of AVX
	{"arm64", "qemu-aarch64", "max", 32, "\xc0\x03\x5f\xd6", false, decodeARM64}, // without LSE, a stepped lock retries for ever
}

func decodeAMD64(t *testing.T, code []byte, registers []uint64) effect {
	inst, err := x86asm.Decode(code, 64)
	require.NoError(t, err)
	value := func(r x86asm.Reg) uint64 {
		order := []x86asm.Reg{
			x86asm.RAX, x86asm.RBX, x86asm.RCX, x86asm.RDX, x86asm.RSI, x86asm.RDI, x86asm.RBP, x86asm.RSP,
			x86asm.R8, x86asm.R9, x86asm.R10, x86asm.R11, x86asm.R12, x86asm.R13, x86asm.R14, x86asm.R15,
		}
		if i := slices.Index(order, r); i >= 0 {
			return registers[i]
		}
		return 0
	}
	e := effect{fence: inst.Op == x86asm.SFENCE || inst.Op == x86asm.MFENCE}
	for i, arg := range inst.Args {
		if m, ok := arg.(x86asm.Mem); ok && e.address == 0 && inst.Op != x86asm.LEA && inst.Op != x86asm.NOP {
			e.address = value(m.Base) + value(m.Index)*uint64(m.Scale) + uint64(int32(m.Disp))
			if i == 0 && strings.HasPrefix(inst.Op.String(), "MOV") {
				e.stored = inst.MemBytes
			}
		}
	}
	return e
}

// arm64asm shows an offset only in its text.
var arm64Operand = regexp.MustCompile(`\[X(\d+)(?:,#(-?\d+)|,X(\d+)(?:,LSL #(\d))?)?`)

func decodeARM64(t *testing.T, code []byte, registers []uint64) effect {
	inst, err := arm64asm.Decode(code)
	if err != nil { // it lacks the LSE atomics, all of which read
		word := binary.LittleEndian.Uint32(code)
		require.EqualValues(t, 0x08, word>>24&0x0e, "not a load or store: %#x", word)
		return effect{address: registers[word>>5&31]}
	}
	text := inst.String()
	e := effect{barrier: text == "DMB OSHST", fence: text == "DSB ST" || text == "DSB SY"}
	m := arm64Operand.FindStringSubmatch(text)
	if m == nil {
		return e
	}
	number := func(i int) int { n, _ := strconv.Atoi(m[i]); return n } // zero if absent
	e.address = registers[number(1)] + uint64(number(2))
	if m[3] != "" {
		e.address += registers[number(3)] << number(4)
	}
	op, operands, _ := strings.Cut(text, " ")
	e.stored = map[string]int{"STR": 1, "STUR": 1, "STLR": 1, "STP": 2, "ST4": 4}[op] * map[byte]int{'W': 4, 'X': 8, 'Q': 16, '{': 16}[operands[0]]
	return e
}

// traces single-steps the whole of Ring for each of the probe's sends.
func (c cpu) traces(t *testing.T, goflags string) (all [][]model.Access) {
	emulator := testenv.Need(t, c.emulator)
	probe := testenv.Build(t, "./transport/verbs/mlx5/testdata/probe", "GOOS=linux", "GOARCH="+c.arch, "CGO_ENABLED=0", "GOFLAGS="+goflags)
	file, err := elf.Open(probe)
	require.NoError(t, err)
	defer file.Close()
	symbols, err := file.Symbols()
	require.NoError(t, err)
	at := map[string]uint64{}
	for _, s := range symbols {
		at[s.Name] = s.Value
	}

	// A stepped goroutine is so slow that the runtime would never stop preempting it.
	image, err := os.ReadFile(probe)
	require.NoError(t, err)
	require.Contains(t, at, "runtime.preemptone")
	text := file.Section(".text")
	copy(image[at["runtime.preemptone"]-text.Addr+text.Offset:], c.ret)
	require.NoError(t, os.WriteFile(probe, image, 0o700))

	d := debug(t, emulator, "-cpu", c.model, probe)
	for send := range uint64(5) {
		var trace []model.Access
		d.runTo(at["main.begin"])
		for steps := 0; ; steps++ {
			r := d.registers(c.pc + 1)
			if r[c.pc] == at["main.end"] {
				break
			}
			require.Less(t, steps, 1000, "Ring does not return")
			e := c.decode(t, d.read("m%x,f", r[c.pc]), r)
			switch offset := e.address - at["main.register"]; {
			case e.fence:
				trace = append(trace, model.Access{Kind: model.Fence})
			case e.barrier:
				trace = append(trace, model.Access{Kind: model.Barrier})
			case e.address == at["main.record"]+4:
				trace = append(trace, model.Access{Kind: model.StoreRecord})
			case offset < 512 && e.stored == 0:
				trace = append(trace, model.Access{Kind: model.LoadRegister})
			case offset < 512:
				trace = append(trace, model.Access{Kind: model.StoreRegister, Offset: int(offset) - int(send%2*256), Size: e.stored})
			}
			d.resume("s")
		}
		all = append(all, trace)
	}
	return all
}

func eachCPU(t *testing.T, test func(*testing.T, cpu)) {
	if testing.Short() {
		t.Skip("builds and emulates a program")
	}
	for _, c := range cpus {
		t.Run(c.arch, func(t *testing.T) { test(t, c) })
	}
}

func TestSingleSteppedRoutine(t *testing.T) {
	eachCPU(t, func(t *testing.T, c cpu) {
		for blocks, trace := range c.traces(t, "") {
			assert.NoError(t, model.CheckTrace(trace, c.orderedStores), "%d blocks: %v", blocks, trace)
			written := 0
			for _, a := range trace {
				written += a.Size
			}
			assert.Equal(t, max(64*blocks, 8), written)
		}
	})
}

func TestSingleSteppedCopyFails(t *testing.T) {
	eachCPU(t, func(t *testing.T, c cpu) {
		path := func(name string) string { return filepath.Join(testenv.Root(t), "transport/verbs/mlx5", name) }
		text, err := json.Marshal(map[string]map[string]string{"Replace": {
			path("push_asm.go"):           path("testdata/copy_unsafe.go"),
			path("push_" + c.arch + ".s"): "",
		}})
		require.NoError(t, err)
		overlay := filepath.Join(t.TempDir(), "overlay.json")
		require.NoError(t, os.WriteFile(overlay, text, 0o600))

		var withFences []error
		for _, trace := range c.traces(t, "-overlay="+overlay) {
			assert.ErrorIs(t, model.CheckTrace(trace, c.orderedStores), model.ErrNoFence)
			fenced := []model.Access{{Kind: model.Fence}}
			for _, a := range trace {
				fenced = append(fenced, a, model.Access{Kind: model.Fence})
			}
			withFences = append(withFences, model.CheckTrace(fenced, c.orderedStores))
		}
		assert.Contains(t, withFences, model.ErrUnordered, "fences alone would not make copy right")
	})
}
