package cluster

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rondo-hpc/rondo/internal/oracle"
	"github.com/rondo-hpc/rondo/nbc"
)

// scriptVariable makes the test binary a rank, and holds its script.
const scriptVariable = "CLUSTER_TEST_SCRIPT"

// script tells a rank what to do. Each play says which fields it reads.
type script struct {
	Play  play
	Seed  uint64
	Cases int
	Bytes int
	// Encores are further jobs, none larger than the one before, in which the same processes repeat the play.
	// The play must need no orders.
	Encores []encore
}

type encore struct {
	Size      int
	Transport string
}

// order is a line that the test writes to a running rank.
type order string

const (
	abort   order = "abort"
	exit    order = "exit" // without Close
	giveUp  order = "give up"
	proceed order = "proceed"
)

var errOrdered = errors.New("the test said so")

// underWay is the line that a rank prints when it is worth disturbing.
const underWay = "under way"

// report is the last line that a rank prints in a job.
type report struct {
	Rank    int
	Err     string
	Kind    string // of the nbc.Error
	Blamed  int
	Awaited []int
	Wrong   bool // an operation succeeded with wrong data
	Ended   time.Time

	Sent map[string]uint64
	PSS  int64    // bytes, with shared pages divided among the processes that map them
	Left []string // descriptors and shared mappings that outlived Close
}

func (r *report) setError(err error) {
	r.Ended = time.Now()
	if err != nil {
		r.Err, r.Wrong = err.Error(), errors.Is(err, oracle.ErrWrong)
	}
	if e, ok := errors.AsType[*nbc.Error](err); ok {
		r.Kind, r.Blamed, r.Awaited = e.Kind.Error(), e.Rank, e.Peers
	}
}

// actor is one rank.
type actor struct {
	script
	report
	comm     *nbc.Comm
	proceed  chan struct{}
	announce func()
}

func TestMain(m *testing.M) {
	text := os.Getenv(scriptVariable)
	if text == "" {
		os.Exit(m.Run())
	}
	var s script
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		panic(err)
	}
	rank, _ := strconv.Atoi(os.Getenv("RONDO_RANK"))
	address := os.Getenv("RONDO_ADDR")
	succeeded := perform(s, rank)
	for i, e := range s.Encores {
		if !succeeded || rank >= e.Size {
			return
		}
		if err := errors.Join(
			os.Setenv("RONDO_ADDR", fmt.Sprint(address, "-", i)),
			os.Setenv("RONDO_SIZE", strconv.Itoa(e.Size)),
			os.Setenv("RONDO_TRANSPORT", e.Transport),
		); err != nil {
			panic(err)
		}
		succeeded = perform(s, rank)
	}
}

// perform takes part in the job that the environment describes, and prints its report.
func perform(s script, rank int) (succeeded bool) {
	a := &actor{script: s, proceed: make(chan struct{}), announce: func() { fmt.Println(underWay) }}
	a.Rank = rank
	a.act()
	if err := json.NewEncoder(os.Stdout).Encode(a.report); err != nil {
		panic(err)
	}
	return a.Err == ""
}

func (a *actor) act() {
	before := resources()
	defer func() {
		a.Left = slices.DeleteFunc(resources(), func(r string) bool { return slices.Contains(before, r) })
	}()
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	var joined atomic.Pointer[nbc.Comm]
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			switch order(lines.Text()) {
			case abort:
				joined.Load().Abort(errOrdered)
			case exit:
				os.Exit(0)
			case giveUp:
				cancel(errOrdered)
			case proceed:
				close(a.proceed)
			}
		}
	}()
	var err error
	if a.comm, err = nbc.Init(ctx); err != nil {
		a.setError(err)
		return
	}
	joined.Store(a.comm)
	err = plays[a.Play](ctx, a)
	a.Sent = a.comm.Counters().BytesSent
	if a.setError(err); err != nil {
		a.comm.Abort(err)
		_ = a.comm.Close() // the same error again
		return
	}
	a.setError(a.comm.Close())
}

// resources lists the process's descriptors and shared mappings.
func resources() []string {
	maps, _ := os.ReadFile("/proc/self/maps") // also makes the runtime open its poller
	held := slices.DeleteFunc(strings.Split(string(maps), "\n"), func(line string) bool { return !strings.Contains(line, "-s ") })
	links, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range links {
		if target, err := os.Readlink(link); err == nil {
			held = append(held, filepath.Base(link)+" "+target)
		}
	}
	return held
}

// procBytes reads a field that a file of /proc gives in KiB.
func procBytes(path, field string) (int64, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	_, line, _ := strings.Cut(string(text), "\n"+field+":")
	var kib int64
	_, err = fmt.Sscan(line, &kib)
	return kib << 10, err
}
