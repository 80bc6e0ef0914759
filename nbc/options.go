package nbc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/transport"
)

// An Option is a setting for [Init] or [Run]. Each has an environment variable,
// which it overrides.
type Option struct{ variable, value string }

// WithTransport chooses "auto" (the default), "shm", "tcp", "verbs" or
// "verbs-model". One that cannot work is an error. It is RONDO_TRANSPORT.
func WithTransport(name string) Option { return Option{"RONDO_TRANSPORT", name} }

// WithAlgorithm forces algorithms, as in "allreduce=ring,bcast=binomial". It is
// RONDO_ALGORITHM.
func WithAlgorithm(spec string) Option { return Option{"RONDO_ALGORITHM", spec} }

// WithProfile reads the choice of algorithms from a file that "rondo tune" wrote.
// It is RONDO_PROFILE.
func WithProfile(path string) Option { return Option{"RONDO_PROFILE", path} }

// WithInlineLimit sets the longest [Isend] or [Irecv], in bytes, that is tried
// without a request. The default is 1024. It is RONDO_INLINE_LIMIT.
func WithInlineLimit(bytes int) Option { return Option{"RONDO_INLINE_LIMIT", strconv.Itoa(bytes)} }

// WithTrace has rank 0 write a timeline of all ranks, which Perfetto opens, when
// the job closes. It is RONDO_TRACE.
func WithTrace(path string) Option { return Option{"RONDO_TRACE", path} }

// WithJoinTimeout bounds the wait for other ranks to start. The default is a
// minute. It is RONDO_JOIN_TIMEOUT.
func WithJoinTimeout(d time.Duration) Option { return Option{"RONDO_JOIN_TIMEOUT", d.String()} }

// WithInterface names the network interface for TCP. It is RONDO_INTERFACE.
func WithInterface(name string) Option { return Option{"RONDO_INTERFACE", name} }

// WithDevice names the RDMA device, as "mlx5_0" or with its port as "mlx5_0:1".
// It is RONDO_DEVICE.
func WithDevice(name string) Option { return Option{"RONDO_DEVICE", name} }

// WithGID chooses the RDMA port's address by its index. It is RONDO_GID.
func WithGID(index int) Option { return Option{"RONDO_GID", strconv.Itoa(index)} }

const defaultInlineLimit = 1024

var transportNames = []string{"auto", "shm", "tcp", "verbs", "verbs-model"}

type settings struct {
	transport          string
	selector           *coll.Selector
	inlineLimit        int
	joinTimeout        time.Duration
	trace              string
	iface, device, gid string

	// invalid is what was wrong with them. The rank still joins its job, to tell the others.
	invalid error
}

func readSettings(opts []Option) settings {
	var errs []error
	read := func(variable string, parse func(value string) error) {
		value := os.Getenv(variable)
		for _, o := range opts {
			if o.variable == variable {
				value = o.value
			}
		}
		if value = strings.TrimSpace(value); value == "" {
			return
		}
		if err := parse(value); err != nil {
			errs = append(errs, fmt.Errorf("%s=%q: %w", variable, value, err))
		}
	}
	text := func(into *string) func(string) error {
		return func(value string) error {
			*into = value
			return nil
		}
	}

	s := settings{transport: "auto", selector: new(coll.Selector), inlineLimit: defaultInlineLimit}
	read("RONDO_TRANSPORT", func(value string) error {
		if s.transport = strings.ToLower(value); !slices.Contains(transportNames, s.transport) && transport.Registered(s.transport) == nil {
			return fmt.Errorf("the transports are %s", strings.Join(transportNames, ", "))
		}
		return nil
	})
	read("RONDO_ALGORITHM", s.selector.Force)
	read("RONDO_PROFILE", func(path string) error { return loadProfile(s.selector, path) })
	read("RONDO_INLINE_LIMIT", func(value string) (err error) {
		if s.inlineLimit, err = strconv.Atoi(value); err != nil || s.inlineLimit < 0 {
			return errors.New("want a number of bytes, such as 256")
		}
		return nil
	})
	read("RONDO_JOIN_TIMEOUT", func(value string) error {
		value = strings.ToLower(strings.ReplaceAll(value, " ", ""))
		if _, err := strconv.ParseFloat(value, 64); err == nil {
			value += "s"
		}
		timeout, err := time.ParseDuration(value)
		if err != nil || timeout <= 0 {
			return errors.New("want a positive duration, such as 90s or 5m")
		}
		s.joinTimeout = timeout
		return nil
	})
	read("RONDO_TRACE", text(&s.trace))
	read("RONDO_INTERFACE", text(&s.iface))
	read("RONDO_DEVICE", text(&s.device))
	read("RONDO_GID", text(&s.gid))
	s.invalid = errors.Join(errs...)
	return s
}

func loadProfile(selector *coll.Selector, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, coll.MaxProfileBytes+1))
	if err != nil {
		return err
	}
	return selector.LoadProfile(text)
}
