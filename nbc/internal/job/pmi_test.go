package job

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fakePMI serves PMI-1 at a port. An empty mapping is a missing key.
type fakePMI struct {
	size           int
	mapping, store string

	mu      sync.Mutex
	value   string
	names   []string
	waiting []net.Conn
}

func (f *fakePMI) start(t *testing.T) (join func(rank int, opts Options) (*Job, error)) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { l.Close() })
	f.store = rand.Text()
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go func() {
				defer conn.Close()
				for lines := bufio.NewScanner(conn); lines.Scan(); {
					f.answer(conn, lines.Text())
				}
			}()
		}
	}()
	return func(rank int, opts Options) (*Job, error) {
		return (&launch{pmiAt: l.Addr().String(), pmiID: strconv.Itoa(rank)}).join(t.Context(), opts)
	}
}

func (f *fakePMI) answer(conn net.Conn, line string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	last := line[strings.LastIndexByte(line, '=')+1:]
	switch strings.Fields(line)[0] {
	case "cmd=initack":
		fmt.Fprintf(conn, "cmd=initack\ncmd=set size=%d\ncmd=set rank=%s\ncmd=set debug=0\n", f.size, last)
	case "cmd=init":
		fmt.Fprintln(conn, "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0")
	case "cmd=get_my_kvsname":
		fmt.Fprintln(conn, "cmd=my_kvsname kvsname="+f.store)
	case "cmd=put":
		f.value = last
		fmt.Fprintln(conn, "cmd=put_result rc=0")
	case "cmd=barrier_in":
		if f.waiting = append(f.waiting, conn); len(f.waiting) == f.size {
			for _, waiter := range f.waiting {
				fmt.Fprintln(waiter, "cmd=barrier_out")
			}
		}
	case "cmd=get":
		if value := map[string]string{"PMI_process_mapping": f.mapping, "rondo": f.value}[last]; value != "" {
			fmt.Fprintln(conn, "cmd=get_result rc=0 value="+value)
		} else {
			fmt.Fprintln(conn, "cmd=get_result rc=1")
		}
	case "cmd=publish_name":
		f.names = append(f.names, strings.Fields(line)[1])
		fmt.Fprintln(conn, "cmd=publish_result rc=0")
	case "cmd=lookup_name":
		if slices.Contains(f.names, "service="+last) {
			fmt.Fprintln(conn, "cmd=lookup_result port=here rc=0")
		} else {
			fmt.Fprintln(conn, "cmd=lookup_result rc=1 msg=service_not_found")
		}
	case "cmd=finalize":
		fmt.Fprintln(conn, "cmd=finalize_ack")
	}
}

func onLoopback(t *testing.T) Options {
	interfaces, err := net.Interfaces()
	require.NoError(t, err)
	i := slices.IndexFunc(interfaces, func(ifc net.Interface) bool { return ifc.Flags&net.FlagLoopback != 0 })
	return Options{Interface: interfaces[i].Name}
}

func TestPMI(t *testing.T) {
	needUnixSockets(t)
	for mapping, offersAddress := range map[string]bool{
		"(vector,(0,1,3))": false, "(vector,(0,3,1))": true, "(vector,(0,1,2),(1,1,1))": true, "": true,
	} {
		t.Run(mapping, func(t *testing.T) {
			if offersAddress && testing.Short() {
				t.Skip("emulators cannot list network interfaces")
			}
			server := &fakePMI{size: 3, mapping: mapping}
			join, opts := server.start(t), Options{}
			if offersAddress {
				opts = onLoopback(t)
			}
			requireWorks(t, form(t, 3, func(rank int) (*Job, error) { return join(rank, opts) }))
			server.mu.Lock()
			defer server.mu.Unlock()
			assert.Equal(t, offersAddress, strings.Contains(server.value, ",127.0.0.1:"))
		})
	}
}

func TestPMIRollCall(t *testing.T) {
	_, err := (&fakePMI{size: 4}).start(t)(1, Options{Timeout: time.Second})
	assert.ErrorContains(t, err, "missing from 4 ranks: 0, 2-3")
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestUnknownInterfaceIsNamed(t *testing.T) {
	if testing.Short() {
		t.Skip("emulators cannot list network interfaces")
	}
	_, err := (&fakePMI{size: 2}).start(t)(0, Options{Interface: "absent0"})
	assert.ErrorContains(t, err, `no interface "absent0"`)
}
