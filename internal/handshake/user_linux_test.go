package handshake

import (
	"crypto/rand"
	"io"
	"net"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRefusesAnotherUserWhoKnowsTheSecret(t *testing.T) {
	const nobody = 65534
	if os.Geteuid() != 0 || testing.Short() {
		t.Skip("needs root, and no emulator, to act as two users")
	}
	l, err := net.Listen("unix", "@rondo-test-"+rand.Text())
	require.NoError(t, err)
	defer l.Close()

	require.NoError(t, syscall.Seteuid(nobody))
	client, err := net.Dial("unix", l.Addr().String())
	var refusal error
	if err == nil {
		refusal = Dial(t.Context(), client, secret, "test", 1, 0)
	}
	require.NoError(t, syscall.Seteuid(0))
	require.NoError(t, err)
	defer client.Close()
	assert.ErrorContains(t, refusal, "belongs to user 0")

	server, err := l.Accept()
	require.NoError(t, err)
	assert.ErrorContains(t, challenge(server, &transcript{secret: secret}), "belongs to user 65534")
	require.NoError(t, server.Close())
	told, _ := io.ReadAll(client)
	assert.Empty(t, told)
}
