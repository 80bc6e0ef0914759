package job

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// maxPMILine is twice the protocol's limit on a line.
const maxPMILine = 2048

// pmi is a client of version 1.1 of the Process Management Interface, which
// MPICH's mpiexec and Slurm's pmi2 plugin serve. Requests and replies are lines
// of key=value words. After an error every call does nothing.
type pmi struct {
	conn   net.Conn
	lines  *bufio.Scanner
	store  string // the name of the job's key-value store
	err    error
	disarm func()
}

func newPMI(conn net.Conn) *pmi {
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, maxPMILine)
	return &pmi{conn: conn, lines: lines}
}

// dialPMI connects to an inherited descriptor or a HOST:PORT.
func dialPMI(ctx context.Context, at string) (net.Conn, error) {
	fd, err := strconv.ParseUint(at, 10, 31)
	if err != nil {
		return new(net.Dialer).DialContext(ctx, "tcp", at)
	}
	file := os.NewFile(uintptr(fd), "PMI_FD")
	conn, err := net.FileConn(file)
	if err != nil {
		notOurs = file
		return nil, fmt.Errorf("descriptor %d is not the launcher's socket (did a wrapper close it?): %w", fd, err)
	}
	return conn, file.Close()
}

// notOurs keeps the collector from closing a descriptor that PMI_FD named but
// that something else in this process may own.
var notOurs *os.File //nolint:unused // It is only there to be reachable.

// interruptOn makes calls fail once ctx ends, until p.disarm.
func (p *pmi) interruptOn(ctx context.Context) {
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = p.conn.SetDeadline(time.Unix(1, 0))
		close(interrupted)
	})
	p.disarm = sync.OnceFunc(func() {
		if !stop() {
			<-interrupted
		}
	})
}

// call sends a request in one write, as Slurm requires, and returns the reply.
func (p *pmi) call(reply, request string) map[string]string {
	if p.err == nil {
		_, p.err = io.WriteString(p.conn, "cmd="+request+"\n")
	}
	return p.expect(reply)
}

// attempt is call for a request that the launcher may decline.
func (p *pmi) attempt(reply, request string) map[string]string {
	fields := p.call(reply, request)
	if fields["cmd"] == reply {
		p.err = nil
	}
	return fields
}

func (p *pmi) expect(reply string) map[string]string {
	if p.err != nil {
		return nil
	}
	if !p.lines.Scan() {
		p.err = fmt.Errorf("waiting for PMI's %s: %w", reply, cmp.Or(p.lines.Err(), io.ErrUnexpectedEOF))
		return nil
	}
	fields := map[string]string{}
	for word := range strings.FieldsSeq(p.lines.Text()) {
		key, value, _ := strings.Cut(word, "=")
		fields[key] = value
	}
	if rc := cmp.Or(fields["rc"], "0"); fields["cmd"] != reply || rc != "0" {
		// The line itself may hold the secret.
		p.err = fmt.Errorf("PMI answered %q with rc %q and msg %q in place of %s", fields["cmd"], rc, fields["msg"], reply)
	}
	return fields
}

// identify learns the rank and size from a server that was reached at a port.
func (p *pmi) identify(id string) (rank, size int) {
	p.call("initack", "initack pmiid="+id)
	sizeText, rankText := p.expect("set")["size"], p.expect("set")["rank"]
	p.expect("set") // debug
	if p.err == nil {
		size, p.err = number("PMI's size", sizeText, 1, maxRanks)
	}
	if p.err == nil {
		rank, p.err = number("PMI's rank", rankText, 0, size-1)
	}
	return rank, size
}

func (p *pmi) start() {
	p.call("response_to_init", "init pmi_version=1 pmi_subversion=1")
	p.store = p.call("my_kvsname", "get_my_kvsname")["kvsname"]
}

// oneHost reports whether the launcher says that all ranks are on one node. Its
// answer, such as (vector,(0,2,4)), lists blocks of (first node, nodes, ranks on
// each), and need not exist.
func (p *pmi) oneHost() bool {
	mapping := p.attempt("get_result", "get kvsname="+p.store+" key=PMI_process_mapping")["value"]
	blocks := strings.Split(mapping, ",(")[1:]
	for _, block := range blocks {
		if !strings.HasPrefix(block, "0,1,") {
			return false
		}
	}
	return len(blocks) > 0
}

// broadcast returns rank 0's value, which has no spaces, on every rank.
func (p *pmi) broadcast(rank int, value string) string {
	const key = "rondo"
	if rank == 0 {
		p.call("put_result", "put kvsname="+p.store+" key="+key+" value="+value)
	}
	p.call("barrier_out", "barrier_in")
	return p.call("get_result", "get kvsname="+p.store+" key="+key)["value"]
}

// finish also keeps the launcher from killing the other ranks, before they can
// report an error, when this one exits.
func (p *pmi) finish() { p.call("finalize_ack", "finalize") }

// signIn tells the launcher's name service that rank has arrived. Unlike the
// key-value store it needs no barrier, but a launcher need not have one.
func (p *pmi) signIn(rank int) {
	p.attempt("publish_result", "publish_name service="+p.nameOf(rank)+" port=here")
}

func (p *pmi) nameOf(rank int) string {
	return fmt.Sprintf("rondo-%x-%d", derive(nil, p.store)[:8], rank)
}

// rollCall names the ranks that have not signed in, or returns nil if it cannot.
func (p *pmi) rollCall(self, size int) error {
	arrived := make([]bool, size)
	for rank := range arrived {
		arrived[rank] = p.attempt("lookup_result", "lookup_name service="+p.nameOf(rank))["port"] == "here"
	}
	if p.err != nil || !arrived[self] || !slices.Contains(arrived, false) {
		return nil
	}
	return missing(size, func(rank int) bool { return arrived[rank] }).failure()
}

// overtime returns a client for a few last words after the context has ended.
func (p *pmi) overtime() *pmi {
	p.disarm()
	last := newPMI(p.conn)
	last.store, last.err = p.store, p.conn.SetDeadline(time.Now().Add(linger))
	return last
}
