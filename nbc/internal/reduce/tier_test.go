package reduce

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/testenv"
)

var opNames = [...]string{Sum: "Sum", Prod: "Prod", Min: "Min", Max: "Max", And: "And", Or: "Or", Xor: "Xor"}

// A layout gives the bytes of a type's lanes and, for a float, the bits of its infinity.
type layout struct {
	size     int
	infinity uint64
}

var layouts = map[Type]layout{
	Bool: {size: 1}, Int8: {size: 1}, Int16: {size: 2}, Int32: {size: 4}, Int64: {size: 8},
	Uint8: {size: 1}, Uint16: {size: 2}, Uint32: {size: 4}, Uint64: {size: 8},
	Float16: {2, 0x7c00}, BFloat16: {2, 0x7f80},
	Float32: {4, 0xff << 23}, Complex64: {4, 0xff << 23},
	Float64: {8, 0x7ff << 52}, Complex128: {8, 0x7ff << 52},
}

func (l layout) sign() uint64 { return 1 << (8*l.size - 1) }

// edges returns zero, the least and greatest magnitudes and, for floats,
// infinity and signalling and quiet NaNs, each with both signs.
func (l layout) edges() []uint64 {
	edges := []uint64{0, 1, 2, l.sign() - 1}
	if l.infinity != 0 {
		leastNormal := l.infinity & -l.infinity
		edges = append(edges, leastNormal-1, leastNormal, l.infinity-1, l.infinity, l.infinity+1, l.infinity+leastNormal/2)
	}
	for _, e := range edges {
		edges = append(edges, e|l.sign())
	}
	return edges
}

// encode lays out lanes in little-endian order, which every vector tier has.
func (l layout) encode(lanes []uint64) []byte {
	buf := make([]byte, len(lanes)*l.size+8)
	for i, lane := range lanes {
		binary.LittleEndian.PutUint64(buf[i*l.size:], lane)
	}
	return buf[:len(lanes)*l.size]
}

// random mixes edge cases with numbers close enough to round when combined.
func (l layout) random(rng *rand.Rand, n int) []byte {
	edges, lanes := l.edges(), make([]uint64, n)
	for i := range lanes {
		switch lanes[i] = rng.Uint64(); rng.IntN(3) {
		case 0:
			lanes[i] = edges[rng.IntN(len(edges))]
		case 1:
			lanes[i] = lanes[i]&^(l.infinity&(l.infinity<<2)) | l.sign()>>1
		}
	}
	return l.encode(lanes)
}

// requireSame compares bit for bit, except that all NaNs are equal.
func (l layout) requireSame(t *testing.T, want, got []byte, what ...any) {
	if bytes.Equal(want, got) {
		return
	}
	lane := func(buf []byte) uint64 {
		var word [8]byte
		copy(word[:], buf[:l.size])
		bits := binary.LittleEndian.Uint64(word[:])
		if l.infinity != 0 && bits&^l.sign() > l.infinity {
			return math.MaxUint64
		}
		return bits
	}
	for i := 0; i < len(want); i += l.size {
		if w, g := lane(want[i:]), lane(got[i:]); w != g {
			t.Fatalf("lane %d is %#x, want %#x: %v", i/l.size, g, w, what)
		}
	}
}

// forEachBody runs a test on every vector body that this machine can run,
// beside its plain twin. A divider takes part as a kernel that ignores b.
func forEachBody(t *testing.T, test func(t *testing.T, l layout, vector, twin Kernel)) {
	dividing := func(divide func([]byte, int), by int) Kernel {
		return func(dst, a, _ []byte) {
			copy(dst, a)
			divide(dst, by)
		}
	}
	for _, tr := range tiers() {
		t.Run(tr.name, func(t *testing.T) {
			if len(tr.missing) > 0 {
				t.Skipf("the CPU lacks %v", tr.missing)
			}
			for k := range tr.combine {
				t.Run(opNames[k.op]+"/"+string(k.t), func(t *testing.T) {
					test(t, layouts[k.t], tr.kernel(k.op, k.t), plain(k.t)[k.op])
				})
			}
			for typ := range tr.divide {
				for _, by := range []int{2, 3, 1<<24 + 1} {
					t.Run(fmt.Sprintf("Divide/%s/%d", typ, by), func(t *testing.T) {
						test(t, layouts[typ], dividing(tr.divider(typ), by), dividing(plainDivider(typ), by))
					})
				}
			}
		})
	}
}

// brief thins the sweeps under -short, except on arm64: an emulated run may be
// the only one that its kernels get.
func brief() bool { return testing.Short() && runtime.GOARCH != "arm64" }

func TestEveryLengthAndOffset(t *testing.T) {
	const margin = 2 * block
	forEachBody(t, func(t *testing.T, l layout, vector, twin Kernel) {
		lanes, step := max(130, 3*block/l.size), l.size
		if brief() {
			step = block
		}
		rng := rand.New(rand.NewPCG(1, 2))
		total := lanes + 2*margin/l.size
		a, b, noise := l.random(rng, total), l.random(rng, total), l.random(rng, total)
		want, got := make([]byte, len(a)), make([]byte, len(a))
		for offset := 0; offset < block; offset += step {
			for n := l.size; n <= lanes*l.size; n += l.size {
				for _, alias := range []string{"none", "a", "b"} {
					run := func(k Kernel, out []byte) {
						copy(out, noise)
						dst, x, y := out[offset:][:n], a[2*offset:][:n], b[block-offset:][:n]
						switch alias {
						case "a":
							x = dst
						case "b":
							y = dst
						}
						k(dst, x, y)
					}
					run(twin, want)
					run(vector, got)
					l.requireSame(t, want, got, "offset", offset, "bytes", n, "alias", alias)
				}
			}
		}
	})
}

func TestEveryPairOfEdgesAndManyOthers(t *testing.T) {
	forEachBody(t, func(t *testing.T, l layout, vector, twin Kernel) {
		var left, right []uint64
		for _, x := range l.edges() {
			for _, y := range l.edges() {
				left, right = append(left, x), append(right, y)
			}
		}
		others := 1 << 11
		if l.size == 2 && !brief() { // then every value takes part
			others = 1 << 16
		}
		rng := rand.New(rand.NewPCG(3, 4))
		for x := range uint64(others) {
			left = append(left, x|rng.Uint64()<<16)
		}
		a, b := l.encode(left), slices.Concat(l.encode(right), l.random(rng, others))
		want, got := make([]byte, len(a)), make([]byte, len(a))
		twin(want, a, b)
		vector(got, a, b)
		l.requireSame(t, want, got)
	})
}

func TestChoice(t *testing.T) {
	wide := tier{name: "wide", needs: []string{"A", "B"}, missing: []string{"B"}}
	narrow := tier{name: "narrow", needs: []string{"A"}}
	for want, candidates := range map[string][]tier{
		"narrow: the CPU has A":                                   {narrow, wide},
		"narrow: wide needs B; the CPU has A":                     {wide, narrow},
		"plain Go: wide needs B":                                  {wide},
		"plain Go: no vector kernels exist for this architecture": nil,
	} {
		chosen, reason := choose(candidates)
		assert.Equal(t, want, chosen.name+": "+reason)
	}
	t.Log("kernels:", Describe())
}

// An emulated CPU traps on any instruction that it lacks.
func TestOlderCPUs(t *testing.T) {
	if testing.Short() || runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("runs this linux/amd64 binary under an emulator")
	}
	qemu := testenv.Need(t, "qemu-x86_64")
	for cpu, want := range map[string]string{"Nehalem": "kernels: plain Go (", "Haswell": "kernels: AVX2 ("} {
		out, err := exec.Command(qemu, "-cpu", cpu, os.Args[0], "-test.short", "-test.v", "-test.run", "Choice|Edges").CombinedOutput()
		require.NoError(t, err, "%s", out)
		assert.Contains(t, string(out), want)
	}
}

func BenchmarkKernel(b *testing.B) {
	for _, k := range []key{{Sum, Float32}, {Max, Float32}, {Sum, Float16}, {Sum, BFloat16}} {
		for _, n := range []int{8, 64, 4 << 10, 256 << 10, 1 << 20} {
			for _, tr := range append(tiers(), tier{name: "Go"}) {
				if len(tr.missing) > 0 {
					continue
				}
				b.Run(fmt.Sprintf("%s/%s/%d/%s", opNames[k.op], k.t, n, tr.name), func(b *testing.B) {
					kernel := tr.kernel(k.op, k.t)
					dst, x, y := make([]byte, n), bytes.Repeat([]byte{0x3c}, n), bytes.Repeat([]byte{0x3d}, n)
					b.SetBytes(int64(n))
					for b.Loop() {
						kernel(dst, x, y)
					}
				})
			}
		}
	}
}

// BenchmarkSumFromAnotherCore times the kernel alone, on an input that another
// thread has just written, as a peer's buffer is.
func BenchmarkSumFromAnotherCore(b *testing.B) {
	if runtime.GOMAXPROCS(0) < 2 {
		b.Skip("needs two CPUs")
	}
	for _, n := range []int{4 << 10, 32 << 10, 256 << 10} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			kernel, dst, local, remote := Find(Sum, Float32), make([]byte, n), make([]byte, n), make([]byte, n)
			var written, read atomic.Int64
			go func() {
				for i := range int64(b.N) {
					for read.Load() < i { //nolint:revive // spins to stay on its core
					}
					kernel(remote, local, local)
					written.Add(1)
				}
			}()
			var spent time.Duration
			for i := range int64(b.N) {
				for written.Load() <= i { //nolint:revive // spins to stay on its core
				}
				start := time.Now()
				kernel(dst, local, remote)
				spent += time.Since(start)
				read.Add(1)
			}
			b.ReportMetric(float64(n)*float64(b.N)/float64(spent), "GB/s")
		})
	}
}
