package mlx5_test

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// debugger speaks GDB's remote protocol to a program under qemu-user.
type debugger struct {
	t       *testing.T
	conn    net.Conn
	replies *bufio.Reader
}

func debug(t *testing.T, emulator string, args ...string) *debugger {
	dir, err := os.MkdirTemp("", "gdb") //nolint:usetesting // a socket's path must be short
	require.NoError(t, err)
	socket := filepath.Join(dir, "socket")
	cmd := exec.CommandContext(t.Context(), emulator, append([]string{"-g", socket}, args...)...)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // the end of the context killed it
		require.NoError(t, os.RemoveAll(dir))
	})
	var conn net.Conn
	require.Eventually(t, func() bool {
		conn, err = net.Dial("unix", socket)
		return err == nil
	}, time.Minute, 5*time.Millisecond)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(2*time.Minute)))
	return &debugger{t, conn, bufio.NewReader(conn)}
}

func (d *debugger) ask(format string, args ...any) string {
	packet := fmt.Sprintf(format, args...)
	var sum byte
	for _, b := range []byte(packet) {
		sum += b
	}
	_, err := fmt.Fprintf(d.conn, "$%s#%02x", packet, sum)
	require.NoError(d.t, err)
	reply, err := d.replies.ReadString('#')
	require.NoError(d.t, err)
	_, err = d.conn.Write([]byte("+"))
	require.NoError(d.t, err)
	_, reply, _ = strings.Cut(reply, "$")
	return strings.TrimSuffix(reply, "#")
}

func (d *debugger) resume(how string) { require.Regexp(d.t, "^[ST]05", d.ask("%s", how)) }

func (d *debugger) runTo(address uint64) {
	require.Equal(d.t, "OK", d.ask("Z0,%x,1", address))
	d.resume("c")
	require.Equal(d.t, "OK", d.ask("z0,%x,1", address))
}

func (d *debugger) read(format string, args ...any) []byte {
	data, err := hex.DecodeString(d.ask(format, args...))
	require.NoError(d.t, err)
	return data
}

// registers returns the first n, in GDB's order.
func (d *debugger) registers(n int) []uint64 {
	values := make([]uint64, n)
	_, err := binary.Decode(d.read("g"), binary.LittleEndian, values)
	require.NoError(d.t, err)
	return values
}
