package run

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
)

// maxLine bounds the memory that output with no line ends can take.
const maxLine = 16 << 20

// output merges the ranks' streams so that no line is broken or mixed.
type output struct {
	copying sync.WaitGroup

	// One lock serves both streams, since they are often the same file.
	mu  sync.Mutex
	err error
}

// stream is the launcher's standard output or error.
type stream struct {
	io.Writer
	// midLine is the pipe whose unfinished line was written last.
	midLine *os.File
}

// pipe returns the end that a rank writes to. The caller closes it.
func (o *output) pipe(to *stream) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o.copying.Go(func() {
		defer r.Close() // If the stream is broken, the rank now finds that out.
		o.copyLines(to, r)
	})
	return w, nil
}

func (o *output) copyLines(to *stream, from *os.File) {
	var held []byte
	chunk := make([]byte, 32<<10)
	for {
		n, err := from.Read(chunk)
		held = append(held, chunk[:n]...)
		ready := 0
		if err != nil || len(held) >= maxLine {
			ready = len(held)
		} else if i := bytes.LastIndexByte(chunk[:n], '\n'); i >= 0 {
			ready = len(held) - n + i + 1
		}
		if ready > 0 {
			if !o.write(to, from, held[:ready]) {
				return
			}
			held = append(held[:0], held[ready:]...)
		}
		if err != nil {
			return
		}
	}
}

// write adds a line end only between two ranks' text, so that a lone writer's
// bytes pass unchanged.
func (o *output) write(to *stream, from *os.File, text []byte) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if to.midLine != nil && to.midLine != from {
		text = append([]byte{'\n'}, text...)
	}
	if to.midLine = nil; text[len(text)-1] != '\n' {
		to.midLine = from
	}
	_, err := to.Write(text)
	if err != nil && !errors.Is(err, syscall.EPIPE) {
		o.err = err
	}
	return err == nil
}

// copied is closed once every pipe has ended. Then err may be read.
func (o *output) copied() <-chan struct{} {
	done := make(chan struct{})
	go func() {
		o.copying.Wait()
		close(done)
	}()
	return done
}
