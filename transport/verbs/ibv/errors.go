//go:build linux && (amd64 || arm64)

package ibv

import (
	"errors"
	"fmt"
)

const installAdvice = "install libibverbs1 and ibverbs-providers (Debian, Ubuntu) or libibverbs (Fedora, RHEL)"

var (
	errNoDevice = errors.New("no RDMA device: load the adapter's driver (such as mlx5_ib) and ib_uverbs, " +
		"or use RONDO_TRANSPORT=tcp")
	errHiddenDevice = errors.New("the kernel has an RDMA device but libibverbs sees none: " +
		"in a container, pass /dev/infiniband in; otherwise " + installAdvice)
)

func (p port) checkActive() error {
	switch {
	case p.state == portActive:
		return nil
	case p.ethernet():
		return fmt.Errorf("port %s is down: check its cable, and bring its network interface up", p)
	case p.state == portInit || p.state == portArmed:
		return fmt.Errorf("port %s has a link but is not active: start a subnet manager, such as opensm", p)
	}
	return fmt.Errorf("port %s is down: check its cable and its switch port", p)
}
