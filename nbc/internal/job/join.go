package job

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rondo-hpc/rondo/internal/blame"
	"github.com/rondo-hpc/rondo/internal/handshake"
)

// DefaultTimeout is how long a rank waits for the others to join.
const DefaultTimeout = time.Minute

// Options are the settings of Join.
type Options struct {
	// Timeout bounds joining. Zero means DefaultTimeout.
	Timeout time.Duration
	// Interface names the network interface that rank 0 offers when it has the
	// choice. Empty means all.
	Interface string
}

// Join joins the job that launched this process. With no launcher it returns a
// job of one rank, which opens no socket.
func Join(ctx context.Context, opts Options) (*Job, error) {
	l, err := detect(os.Getenv)
	if err != nil {
		return nil, err
	}
	if l == nil {
		return Local(1)[0], nil
	}
	if err := claim(l); err != nil {
		return nil, err
	}
	return l.join(ctx, opts)
}

var claiming sync.Mutex

// claim makes this call the only one to take the place that l describes. The
// mark is in the environment so that child processes, which inherit the
// launcher's variables, inherit it too.
func claim(l *launch) error {
	const variable = "RONDO_JOINED"
	claiming.Lock()
	defer claiming.Unlock()
	place := hex.EncodeToString(derive(nil, l.name, l.id, l.addr, l.pmiAt, strconv.Itoa(l.rank))[:8])
	pid := strconv.Itoa(os.Getpid())
	switch marked, by, _ := strings.Cut(os.Getenv(variable), ":"); {
	case marked != place:
		return os.Setenv(variable, place+":"+pid)
	case by == pid:
		return errors.New("this process has already called Init, and can join its job only once")
	default:
		return fmt.Errorf("this process inherited the launcher's variables from process %s, which has joined the job; "+
			"clear them to run it alone", by)
	}
}

func (l *launch) join(ctx context.Context, opts Options) (j *Job, err error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(opts.Timeout, DefaultTimeout))
	defer cancel()
	if l.pmiAt != "" {
		j, err = l.joinPMI(ctx, opts.Interface)
	} else {
		j, err = l.meet(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("launched by %s: %w", l.name, err)
	}
	return j, nil
}

// meet joins a job that the environment alone describes.
func (l *launch) meet(ctx context.Context) (*Job, error) {
	if l.size == 1 {
		return Local(1)[0], nil
	}
	m := meeting{rank: l.rank, size: l.size, key: derive(l.secret, "meeting", l.id)}
	if l.blameAt != "" {
		m.onFailure = l.tellLauncher
	}
	addr := l.addr
	host, port, _ := net.SplitHostPort(addr)
	switch {
	case l.oneHost:
		addr = localSocket(m.key)
	case addr == "":
		return nil, errors.New("nothing says where rank 0 is: set RONDO_ADDR to its HOST:PORT on every rank")
	case l.secret != nil || handshake.Network(addr) == "unix":
	case isLoopback(host):
		// Any user can reach a loopback port, but a Unix socket tells who calls.
		addr = localSocket(derive(m.key, port))
	default:
		return nil, fmt.Errorf("meeting at %s needs a secret: set RONDO_SECRET or RONDO_SECRET_FILE on every rank", addr)
	}
	m.addrs = []string{addr}
	if l.rank == 0 {
		var err error
		if m.listener, err = listen(ctx, addr); err != nil {
			return nil, err
		}
	}
	return m.attend(ctx)
}

func (l *launch) tellLauncher(f *Failure) {
	ctx, cancel := context.WithTimeout(context.Background(), briefly)
	defer cancel()
	_ = blame.Report(ctx, l.blameAt, l.secret, f.Rank) // Without it, the launcher goes by the order of exits.
}
