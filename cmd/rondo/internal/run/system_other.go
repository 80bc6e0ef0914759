//go:build !linux

package run

import (
	"errors"
	"net"
	"os"
	"syscall"
)

func killDescendants(ranks []*os.Process) { signalAll(ranks, syscall.SIGKILL) }

// allowedCPUs is empty where a process cannot be bound.
func allowedCPUs() ([]int, error) { return nil, nil }

func calmThreads(bool) (undo func()) { return func() {} }

func bindThread([]int) error { return errors.ErrUnsupported }

func listenLocally() (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:0") }
