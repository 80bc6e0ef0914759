//go:build linux && (amd64 || arm64)

package ibv

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/testenv"
	"github.com/rondo-hpc/rondo/transport/verbs"
	"github.com/rondo-hpc/rondo/transport/verbs/mlx5"
)

var compilers = map[string]string{"amd64": "x86_64-linux-gnu-gcc", "arm64": "aarch64-linux-gnu-gcc"}

// needHeaders returns a C compiler for arch that can find the verbs headers.
func needHeaders(tb testing.TB, arch string) string {
	tb.Helper()
	if testing.Short() {
		tb.Skip("runs a C compiler")
	}
	if _, err := os.Stat("/usr/include/infiniband/mlx5dv.h"); err != nil {
		testenv.Missing(tb, "needs libibverbs-dev: %v", err)
	}
	if arch == runtime.GOARCH {
		return testenv.Need(tb, "cc")
	}
	return testenv.Need(tb, compilers[arch])
}

func TestLayouts(t *testing.T) {
	source, err := os.ReadFile("layout.go")
	require.NoError(t, err)
	for arch := range compilers {
		t.Run(arch, func(t *testing.T) {
			cc := needHeaders(t, arch)
			compile := func(layout string) (string, error) {
				cmd := exec.Command(cc, "-fsyntax-only", "-idirafter", "/usr/include", "-xc", "-")
				cmd.Stdin = strings.NewReader(assertions(t, layout, arch))
				out, err := cmd.CombinedOutput()
				return string(out), err
			}
			out, err := compile(string(source))
			require.NoError(t, err, out)

			out, err = compile(strings.NewReplacer("[52]byte", "[56]byte", "0x129181", "0x129180", "[76]byte", "[68]byte").Replace(string(source)))
			require.Error(t, err)
			for _, mistake := range []string{"cQP.number", "maskReceiving", "size of cSendWR"} {
				require.Contains(t, out, `failed: "`+mistake)
			}
		})
	}
}

// sharedValues pass between other packages and C without translation.
var sharedValues = map[string]uint8{
	"IBV_WR_RDMA_WRITE": uint8(verbs.Write), "IBV_WR_RDMA_WRITE_WITH_IMM": uint8(verbs.WriteImm),
	"IBV_WR_SEND": uint8(verbs.Send), "IBV_WR_SEND_WITH_IMM": uint8(verbs.SendImm), "IBV_WR_RDMA_READ": uint8(verbs.Read),

	"IBV_SEND_FENCE": uint8(verbs.Fenced), "IBV_SEND_SIGNALED": uint8(verbs.Signaled), "IBV_SEND_SOLICITED": uint8(verbs.Solicited),

	"IBV_WC_SUCCESS": uint8(verbs.Success), "IBV_WC_LOC_LEN_ERR": uint8(verbs.LocalLength),
	"IBV_WC_LOC_QP_OP_ERR": uint8(verbs.LocalOperation), "IBV_WC_LOC_PROT_ERR": uint8(verbs.LocalProtection),
	"IBV_WC_WR_FLUSH_ERR": uint8(verbs.Flushed), "IBV_WC_MW_BIND_ERR": uint8(verbs.WindowBind),
	"IBV_WC_BAD_RESP_ERR": uint8(verbs.BadResponse), "IBV_WC_LOC_ACCESS_ERR": uint8(verbs.LocalAccess),
	"IBV_WC_REM_INV_REQ_ERR": uint8(verbs.RemoteInvalidRequest), "IBV_WC_REM_ACCESS_ERR": uint8(verbs.RemoteAccess),
	"IBV_WC_REM_OP_ERR": uint8(verbs.RemoteOperation), "IBV_WC_RETRY_EXC_ERR": uint8(verbs.RetriesExhausted),
	"IBV_WC_RNR_RETRY_EXC_ERR": uint8(verbs.ReceiverNotReady), "IBV_WC_REM_ABORT_ERR": uint8(verbs.RemoteAbort),
	"IBV_WC_GENERAL_ERR": uint8(verbs.GeneralError),

	"MLX5_SEND_WQE_BB": mlx5.BlockSize,
}

var mirrors = regexp.MustCompile(`^\w+ is (the start of |the end of )?(struct \w+)`)

// assertions turns every declaration in the text of layout.go into static
// assertions in C, with the offsets that the Go compiler uses on arch.
func assertions(t *testing.T, layout, arch string) string {
	files, sizes := token.NewFileSet(), types.SizesFor("gc", arch)
	file, err := parser.ParseFile(files, "layout.go", layout, parser.ParseComments)
	require.NoError(t, err)
	pkg, err := (&types.Config{Sizes: sizes}).Check("ibv", files, []*ast.File{file}, nil)
	require.NoError(t, err)

	c := []string{"#include <infiniband/mlx5dv.h>"}
	assert := func(name, format string, args ...any) {
		c = append(c, fmt.Sprintf("_Static_assert(%s, %q);", fmt.Sprintf(format, args...), name))
	}
	for name, value := range sharedValues {
		assert(name, "%s == %d", name, value)
	}
	for _, decl := range file.Decls {
		decl := decl.(*ast.GenDecl)
		for _, spec := range decl.Specs {
			if spec, ok := spec.(*ast.ValueSpec); ok {
				name := spec.Names[0].Name
				assert(name, "(%s) == %s", strings.TrimSpace(spec.Comment.Text()), pkg.Scope().Lookup(name).(*types.Const).Val())
				continue
			}
			name := spec.(*ast.TypeSpec).Name.Name
			match := mirrors.FindStringSubmatch(decl.Doc.Text())
			require.NotNil(t, match, "%s does not name its C type", name)
			goType, cType := pkg.Scope().Lookup(name).Type().Underlying().(*types.Struct), match[2]
			size, base := sizes.Sizeof(goType), "0"
			switch match[1] {
			case "":
				assert("size of "+name, "sizeof(%s) == %d", cType, size)
			case "the end of ":
				base = fmt.Sprintf("offsetof(%s, context) - %d", cType, size)
			}
			fields := slices.Collect(goType.Fields())
			for i, offset := range sizes.Offsetsof(fields) {
				if fields[i].Name() == "_" {
					continue
				}
				member := reflect.StructTag(goType.Tag(i)).Get("c")
				assert(name+"."+fields[i].Name(), "offsetof(%[1]s, %[2]s) == %[3]s + %[4]d && sizeof(((%[1]s *)0)->%[2]s) == %[5]d",
					cType, member, base, offset, sizes.Sizeof(fields[i].Type()))
			}
		}
	}
	return strings.Join(c, "\n")
}
