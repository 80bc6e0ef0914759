// Package keepalive holds the socket settings that detect a host that has been
// cut off. The peer's kernel answers the probes, not its program, so a process
// that computes or is stopped still counts as alive.
package keepalive

import (
	"net"
	"time"
)

const (
	idle     = 8 * time.Second
	interval = 2 * time.Second
	probes   = 6

	// Timeout is how long a peer's host may stay silent.
	Timeout = idle + probes*interval
)

// Config makes an idle connection fail after Timeout of silence. It suits
// net.Dialer and net.ListenConfig.
//
// A kernel sends no probes while it has data to send. TCP_USER_TIMEOUT covers
// that case, but also fires when a healthy peer stops reading for that long. So
// watch a busy connection through a second one that carries nothing.
var Config = net.KeepAliveConfig{Enable: true, Idle: idle, Interval: interval, Count: probes}
