package handshake

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"time"
)

// Persist's pauses double from the first up to the last.
const (
	firstPause = 10 * time.Millisecond
	lastPause  = 5 * time.Second
)

// Network tells a Unix socket's name from HOST:PORT.
func Network(addr string) string {
	if strings.HasPrefix(addr, "@") || filepath.IsAbs(addr) {
		return "unix"
	}
	return "tcp"
}

// Connect opens a connection to addr, and proves it as Dial does.
func Connect(ctx context.Context, dialer *net.Dialer, addr string, secret []byte, purpose string, self, peer int) (net.Conn, error) {
	conn, err := dialer.DialContext(ctx, Network(addr), addr)
	if err != nil {
		return nil, err
	}
	if err := Dial(ctx, conn, secret, purpose, self, peer); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("connecting to %s: %w", addr, err)
	}
	return conn, nil
}

// Persist calls try, which calls Connect, again for some seconds while the server
// drops the connection. A server does that when strangers flood it, or when
// either process was suspended for long. A refusal or a peer out of reach is final.
func Persist(ctx context.Context, try func() error) error {
	for pause := firstPause; ; pause *= 2 {
		err := try()
		op, isNetwork := errors.AsType[*net.OpError](err)
		if err == nil || errors.Is(err, ErrRefused) || isNetwork && (op.Op == "dial" || op.Timeout()) || pause > lastPause {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return err
		}
	}
}
