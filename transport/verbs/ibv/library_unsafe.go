//go:build linux && (amd64 || arm64)

package ibv

import (
	"cmp"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// lib holds the calls of libibverbs that set up and tear down. Objects whose
// fields Go never reads are plain addresses.
var lib struct {
	errno func() *int32

	listDevices func(count *int32) **cDevice
	freeDevices func(list **cDevice)
	openDevice  func(*cDevice) *cContext
	closeDevice func(*cContext) status
	queryDevice func(*cContext, *cDeviceAttr) status
	queryPort   func(ctx *cContext, port uint8, out *cPortAttr) status
	queryGID    func(ctx *cContext, port, index uint32, out *cGIDEntry, flags uint32, size uintptr) status

	allocPD    func(*cContext) uintptr
	deallocPD  func(pd uintptr) status
	register   func(pd uintptr, addr *byte, length uintptr, access int32) *cMR
	deregister func(*cMR) status

	createChannel  func(*cContext) *cChannel
	destroyChannel func(*cChannel) status
	createCQ       func(ctx *cContext, entries int32, user uintptr, channel *cChannel, vector int32) uintptr
	destroyCQ      func(cq uintptr) status
	nextEvent      uintptr // (channel, cq, user *uintptr), for a call
	ackEvents      func(cq uintptr, count uint32)

	createQP  func(pd uintptr, init *cQPInit) *cQP
	modifyQP  func(qp *cQP, attr *cQPAttr, mask int32) status
	destroyQP func(*cQP) status
}

var loadLibrary = sync.OnceValue(func() error {
	return bind("libibverbs.so.1", []symbol{
		{"__errno_location", &lib.errno},
		{"ibv_get_device_list", &lib.listDevices},
		{"ibv_free_device_list", &lib.freeDevices},
		{"ibv_open_device", &lib.openDevice},
		{"ibv_close_device", &lib.closeDevice},
		{"ibv_query_device", &lib.queryDevice},
		{"ibv_query_port", &lib.queryPort},
		{"_ibv_query_gid_ex", &lib.queryGID},
		{"ibv_alloc_pd", &lib.allocPD},
		{"ibv_dealloc_pd", &lib.deallocPD},
		{"ibv_reg_mr", &lib.register},
		{"ibv_dereg_mr", &lib.deregister},
		{"ibv_create_comp_channel", &lib.createChannel},
		{"ibv_destroy_comp_channel", &lib.destroyChannel},
		{"ibv_create_cq", &lib.createCQ},
		{"ibv_destroy_cq", &lib.destroyCQ},
		{"ibv_get_cq_event", &lib.nextEvent},
		{"ibv_ack_cq_events", &lib.ackEvents},
		{"ibv_create_qp", &lib.createQP},
		{"ibv_modify_qp", &lib.modifyQP},
		{"ibv_destroy_qp", &lib.destroyQP},
	})
})

// dv holds the direct-verbs calls of libmlx5.
var dv struct {
	drives func(*cDevice) bool
	expose func(objects *cDirectObjects, which uint64) status
}

var loadDirectVerbs = sync.OnceValue(func() error {
	return bind("libmlx5.so.1", []symbol{
		{"mlx5dv_is_supported", &dv.drives},
		{"mlx5dv_init_obj", &dv.expose},
	})
})

type symbol struct {
	name string
	into any // points to a func variable, or to a uintptr for the bare address
}

func bind(library string, symbols []symbol) error {
	handle, err := purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return fmt.Errorf("%w: %s", err, installAdvice)
	}
	for _, s := range symbols {
		addr, err := purego.Dlsym(handle, s.name)
		if err != nil {
			return fmt.Errorf("%s lacks %s: upgrade to rdma-core 32 or later", library, s.name)
		}
		if bare, ok := s.into.(*uintptr); ok {
			*bare = addr
		} else {
			purego.RegisterFunc(s.into, addr)
		}
	}
	return nil
}

// status is the result of a C call that returns an errno. Some providers negate it.
type status int32

func (s status) err() error {
	if s == 0 {
		return nil
	}
	return unix.Errno(max(s, -s))
}

func (s status) wrap(step string) error {
	if s == 0 {
		return nil
	}
	return fmt.Errorf("%s: %w", step, s.err())
}

// create makes a C call that reports failure by returning null and setting
// errno, which belongs to the thread.
func create[T comparable](try func() T) (T, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	errno := lib.errno()
	*errno = 0
	var null T
	if made := try(); made != null {
		return made, nil
	}
	return null, cmp.Or(status(*errno).err(), error(unix.EIO))
}

// listDevices returns the library's devices, which are valid until free.
func listDevices() (devices []*cDevice, free func(), err error) {
	var count int32
	list, err := create(func() **cDevice { return lib.listDevices(&count) })
	if err != nil {
		return nil, nil, err
	}
	return unsafe.Slice(list, count), func() { lib.freeDevices(list) }, nil
}

func (c *cContext) gid(port uint8, index int) (entry cGIDEntry, ok bool) {
	ok = lib.queryGID(c, uint32(port), uint32(index), &entry, 0, unsafe.Sizeof(entry)) == 0
	return entry, ok
}

// extended returns the function table that lies just below a context. Every
// library that loadLibrary accepts has one.
func (c *cContext) extended() *cExtendedContext {
	return (*cExtendedContext)(unsafe.Add(unsafe.Pointer(c), -int(unsafe.Sizeof(cExtendedContext{}))))
}

// function makes a C function pointer callable as the func type F.
func function[F any](addr uintptr) (fn F) {
	purego.RegisterFunc(&fn, addr)
	return fn
}

// view returns C memory as a slice.
func view(start *byte, length uint32) []byte { return unsafe.Slice(start, length) }

// address is for pointers into C memory and into Go memory that is pinned.
func address[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }

// call is a C call whose arguments never change, so that making it allocates
// nothing. The functions of lib go through reflection, and do.
type call struct {
	fn   uintptr
	args []uintptr
}

func newCall(fn uintptr, args ...uintptr) call { return call{fn, args} }

func (c call) run() status {
	result, _, _ := purego.SyscallN(c.fn, c.args...)
	return status(result)
}
