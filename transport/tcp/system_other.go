//go:build !linux

package tcp

import "syscall"

var newPoller = newPumps

func tune(string, string, syscall.RawConn) error { return nil }
