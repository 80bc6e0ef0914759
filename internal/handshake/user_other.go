//go:build !linux && !darwin && !freebsd

package handshake

import "errors"

func peerUser(int) (int, error) { return 0, errors.ErrUnsupported }
