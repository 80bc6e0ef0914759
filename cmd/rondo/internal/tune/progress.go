package tune

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const (
	eraseLineAbove  = "\x1b[A\x1b[K"
	wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
)

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// progress returns a function that shows a bar. Launchers pass output on by
// whole lines, so each state is a line: over the last one, or one per tenth.
func progress(w io.Writer, redraw bool) func(done, total int) {
	var bar *progressbar.ProgressBar
	return func(done, total int) {
		var over string
		if bar == nil {
			bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(io.Discard),
				progressbar.OptionSetDescription("tuning"), progressbar.OptionShowCount(), progressbar.OptionSetWidth(20))
		} else if redraw {
			over = eraseLineAbove
		}
		if bar.Set(done) == nil && (redraw || 10*done/total > 10*(done-1)/total) {
			line := strings.TrimSpace(bar.String())
			if redraw { // a line that wrapped in a narrow terminal would not be overwritten
				line = wrapOff + line + wrapOn
			}
			fmt.Fprintln(w, over+line)
		}
	}
}
