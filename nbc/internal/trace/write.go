package trace

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"
)

type event struct {
	Name     string  `json:"name"`
	Phase    string  `json:"ph"`
	Process  int     `json:"pid"`
	Thread   int     `json:"tid"`
	Time     float64 `json:"ts"`
	Duration float64 `json:"dur"`
	Args     args    `json:"args,omitzero"`
}

type args struct {
	Name string `json:"name,omitempty"`
	Call string `json:"call,omitempty"`
}

// Origin returns when the recorder's clock began.
func (r *Recorder) Origin() time.Time { return r.origin }

// Events returns this rank's part of the timeline, with time counted from origin by
// the wall clock.
func (r *Recorder) Events(origin time.Time) []byte {
	var out bytes.Buffer
	emit := func(e event) {
		if out.Len() > 0 {
			out.WriteString(",\n")
		}
		e.Process = r.rank + 1      // viewers take process 0 for the kernel's idle task
		e.Thread += e.Process << 16 // and take a thread to belong to one process
		data, _ := json.Marshal(e)  // cannot fail on these types
		out.Write(data)
	}
	name := fmt.Sprint("rank ", r.rank)
	if r.dropped > 0 {
		name += fmt.Sprintf(" (%d later spans left out)", r.dropped)
	}
	emit(event{Name: "process_name", Phase: "M", Args: args{Name: name}})

	offset := r.origin.Round(0).Sub(origin)
	named := map[int]bool{}
	// Spans were recorded as they ended, but a viewer wants an operation before its rounds.
	slices.SortFunc(r.spans, func(a, b span) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.kind, b.kind)) })
	for _, s := range r.spans {
		e := event{Name: s.call.Name, Phase: "X", Thread: 1 + len(r.waitEnds) + s.lane, Time: micros(offset + s.start), Duration: micros(s.end - s.start)}
		track := "operations"
		switch s.kind {
		case operationSpan:
			e.Args.Call = s.call.Text
		case roundSpan:
			e.Name = fmt.Sprint("round ", s.round)
		case waitSpan:
			e.Name, e.Thread, track = "wait for "+s.call.Name, 1+s.lane, "waits"
		}
		if !named[e.Thread] {
			named[e.Thread] = true
			emit(event{Name: "thread_name", Phase: "M", Thread: e.Thread, Args: args{Name: track}})
		}
		emit(e)
	}
	return out.Bytes()
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

// Write writes the timeline, given the Events of the ranks.
func (r *Recorder) Write(parts [][]byte) error {
	text := bytes.Join([][]byte{[]byte(`{"displayTimeUnit":"ns","traceEvents":[`), bytes.Join(parts, []byte(",\n")), []byte("]}\n")}, []byte("\n"))
	if err := os.WriteFile(r.path, text, 0o666); err != nil {
		return fmt.Errorf("nbc: writing the trace: %w", err)
	}
	return nil
}

// checkWritable leaves an earlier trace as it is.
func checkWritable(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return fmt.Errorf("RONDO_TRACE: %w", err)
	}
	return file.Close()
}
