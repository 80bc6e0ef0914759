//go:build linux && (amd64 || arm64)

package ibv

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// adapter is what a look at one device found.
type adapter struct {
	name   string
	handle *cDevice
	attr   cDeviceAttr
	ports  []port
	err    error // why it cannot be used at all
}

type port struct {
	cPortAttr
	device string
	number uint8
	table  []cGIDEntry // the entries that are in use
}

// findAdapters returns this host's devices, unopened and sorted by name. Their
// handles are valid until free.
func findAdapters() (adapters []adapter, free func(), err error) {
	// Most hosts have no device. Asking the kernel first spares them the
	// library's start-up and its warnings, and tells the causes apart.
	sysfs := cmp.Or(os.Getenv("SYSFS_PATH"), "/sys") // as libibverbs does
	if nodes, _ := filepath.Glob(filepath.Join(sysfs, "class/infiniband_verbs/uverbs*")); len(nodes) == 0 {
		return nil, nil, errNoDevice
	}
	if err := loadLibrary(); err != nil {
		return nil, nil, err
	}
	handles, free, err := listDevices()
	if err != nil {
		return nil, nil, fmt.Errorf("listing RDMA devices: %w", err)
	}
	if len(handles) == 0 {
		free()
		return nil, nil, errHiddenDevice
	}
	for _, handle := range handles {
		adapters = append(adapters, adapter{name: unix.ByteSliceToString(handle.name[:]), handle: handle})
	}
	slices.SortFunc(adapters, func(a, b adapter) int { return strings.Compare(a.name, b.name) })
	return adapters, free, nil
}

func (a *adapter) open() (*cContext, error) {
	ctx, err := create(func() *cContext { return lib.openDevice(a.handle) })
	if errors.Is(err, os.ErrPermission) {
		return nil, fmt.Errorf("opening %s: %w: this user needs read and write access to /dev/infiniband/uverbs*", a.name, err)
	} else if err != nil {
		return nil, explain("opening "+a.name, err)
	}
	return ctx, nil
}

// inspect fills in the adapter's attributes and ports.
func (a *adapter) inspect() error {
	if a.handle.transport != transportIB {
		return fmt.Errorf("%s is neither InfiniBand nor RoCE: use RONDO_TRANSPORT=tcp with iWARP, EFA and usNIC", a.name)
	}
	ctx, err := a.open()
	if err != nil {
		return err
	}
	defer lib.closeDevice(ctx)
	if err := lib.queryDevice(ctx, &a.attr).err(); err != nil {
		return fmt.Errorf("querying %s: %w", a.name, err)
	}
	for i := range a.attr.ports {
		p := port{device: a.name, number: i + 1}
		if err := lib.queryPort(ctx, p.number, &p.cPortAttr).err(); err != nil {
			return fmt.Errorf("querying %s: %w", p, err)
		}
		for index := range min(int(p.gids), math.MaxUint8+1) { // a route names its GID in one byte
			if entry, ok := ctx.gid(p.number, index); ok {
				p.table = append(p.table, entry)
			}
		}
		a.ports = append(a.ports, p)
	}
	return nil
}

func (p port) String() string { return fmt.Sprintf("%s:%d", p.device, p.number) }

func (p port) ethernet() bool { return p.linkLayer == linkEthernet }

// The encodings of active_width and active_speed, from the InfiniBand specification.
var (
	lanes       = map[uint8]float64{1: 1, 2: 4, 4: 8, 8: 12, 16: 2}
	laneGigabit = map[uint8]float64{1: 2.5, 2: 5, 4: 10, 8: 10, 16: 14, 32: 25, 64: 50, 128: 100}
)

func (p port) gigabits() float64 { return lanes[p.width] * laneGigabit[p.speed] }

// mtuBytes decodes an enum ibv_mtu.
func mtuBytes(mtu uint32) int { return 256 << mtu >> mtu256 }

func (e cGIDEntry) addr() netip.Addr { return netip.AddrFrom16(e.gid).Unmap() }
