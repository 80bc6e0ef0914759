package job

import "time"

// briefly bounds a wait for news to leave. Only a rank that has stopped reading
// in the middle of a large message makes it last that long.
const briefly = 250 * time.Millisecond

// port is a way to the other end of one arm of the star.
type port interface {
	// send queues a message and never waits for the other end.
	send(message)
	// sent is closed once all that is queued would outlive this process.
	sent() <-chan struct{}
	// close releases the port, and the other end learns of it.
	close()
}

// flush waits, for at most limit, until the ports have sent what they hold.
func flush(limit time.Duration, ports ...port) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for _, p := range ports {
		select {
		case <-p.sent():
		case <-timer.C:
			return
		}
	}
}

// direct is a port within one process.
type direct struct {
	deliver func(message)
	hangUp  func()
}

var alreadySent = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

func (d direct) send(m message)        { d.deliver(m) }
func (d direct) sent() <-chan struct{} { return alreadySent }
func (d direct) close()                { d.hangUp() }

// afterClose is a port with more to release.
type afterClose struct {
	port
	release func()
}

func (a afterClose) close() {
	a.port.close()
	a.release()
}
