// Package handshake makes both ends of a connection prove that they know a
// secret, without sending it:
//
//	server: magic, server nonce
//	client: magic, client rank, client nonce, client proof
//	server: server proof, or zeros to refuse
//
// A proof is an HMAC-SHA256 of the prover's role, both ranks, both nonces and
// the connection's purpose, so it is good for nothing else. The client goes
// first so that a stranger who connects gets nothing to test guesses against.
// Neither side reads past the handshake.
package handshake

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"slices"
	"time"
)

// ErrRefused says that the other end is not the wanted rank of this job, so
// that dialling again is pointless. Other errors of Dial may be transient: a
// server drops a handshake that stalls.
var ErrRefused = errors.New("handshake refused")

const (
	magic    = "rondo/1\n"
	rankLen  = 4
	nonceLen = 16
	proofLen = sha256.Size

	roleClient = 'c'
	roleServer = 's'
)

// transcript is what both proofs vouch for.
type transcript struct {
	secret                   []byte
	purpose                  string
	client, server           uint32
	clientNonce, serverNonce [nonceLen]byte
}

func (t *transcript) proof(role byte) []byte {
	text := binary.LittleEndian.AppendUint32([]byte{role}, t.client)
	text = binary.LittleEndian.AppendUint32(text, t.server)
	mac := hmac.New(sha256.New, t.secret)
	mac.Write(slices.Concat([]byte(magic), text, t.clientNonce[:], t.serverNonce[:], []byte(t.purpose)))
	return mac.Sum(nil)
}

// Dial proves, on a connection that rank self opened, that both it and rank
// peer know secret. After an error the connection is only fit for closing.
func Dial(ctx context.Context, conn net.Conn, secret []byte, purpose string, self, peer int) error {
	stop := Interrupt(ctx, conn)
	err := answer(conn, &transcript{secret: secret, purpose: purpose, client: uint32(self), server: uint32(peer)})
	if !stop() {
		err = context.Cause(ctx)
	}
	return err
}

// answer is the client's side.
func answer(conn net.Conn, t *transcript) error {
	if err := checkUser(conn); err != nil {
		return err
	}
	if err := readAfterMagic(conn, t.serverNonce[:]); err != nil {
		return err
	}
	rand.Read(t.clientNonce[:])
	head := binary.LittleEndian.AppendUint32([]byte(magic), t.client)
	if _, err := conn.Write(slices.Concat(head, t.clientNonce[:], t.proof(roleClient))); err != nil {
		return err
	}
	var proof [proofLen]byte
	if _, err := io.ReadFull(conn, proof[:]); err != nil {
		return err
	}
	if !hmac.Equal(proof[:], t.proof(roleServer)) {
		return fmt.Errorf("%w: the other end is not rank %d of this job, or has another secret", ErrRefused, t.server)
	}
	return nil
}

// challenge is the server's side, up to its own proof. It fills in t.client.
func challenge(conn net.Conn, t *transcript) error {
	if err := checkUser(conn); err != nil {
		return err
	}
	rand.Read(t.serverNonce[:])
	if _, err := conn.Write(append([]byte(magic), t.serverNonce[:]...)); err != nil {
		return err
	}
	var reply [rankLen + nonceLen + proofLen]byte
	if err := readAfterMagic(conn, reply[:]); err != nil {
		return err
	}
	t.client = binary.LittleEndian.Uint32(reply[:])
	copy(t.clientNonce[:], reply[rankLen:])
	if t.client > math.MaxInt32 || !hmac.Equal(reply[rankLen+nonceLen:], t.proof(roleClient)) {
		_, _ = conn.Write(make([]byte, proofLen))
		return ErrRefused
	}
	return nil
}

func readAfterMagic(conn net.Conn, rest []byte) error {
	var got [len(magic)]byte
	if _, err := io.ReadFull(conn, got[:]); err != nil {
		return err
	}
	if string(got[:]) != magic {
		return fmt.Errorf("%w: the other end is not this version of Rondo", ErrRefused)
	}
	_, err := io.ReadFull(conn, rest)
	return err
}

// checkUser refuses a Unix socket whose other end belongs to another user.
func checkUser(conn net.Conn) error {
	unixConn, ok := conn.(*net.UnixConn)
	if !ok {
		return nil
	}
	raw, err := unixConn.SyscallConn()
	if err != nil {
		return err
	}
	var uid int
	var uidErr error
	if err := errors.Join(raw.Control(func(fd uintptr) { uid, uidErr = peerUser(int(fd)) }), uidErr); err != nil {
		return fmt.Errorf("asking who owns the other end: %w", err)
	}
	if uid != os.Geteuid() {
		return fmt.Errorf("%w: the other end belongs to user %d", ErrRefused, uid)
	}
	return nil
}

// Interrupt makes conn's reads and writes fail once ctx ends, until stop is called. It
// leaves closing to conn's owner: of two calls of Close, the second may return while
// the descriptor is still open.
func Interrupt(ctx context.Context, conn net.Conn) (stop func() bool) {
	return context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(1, 0)) })
}
