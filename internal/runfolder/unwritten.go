package runfolder

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/stagebar/stagebar/internal/runfolder/layout"
)

// On a full disk no file can grow or be made, so the summary cannot say that spans are
// missing from the trace. The count has a file of its own, which takes its room when the
// run starts, and is then only written over. It is removed if it is still 0 at the end.

// NoteUnwritten records how many spans are missing from the trace.
func (d *Dir) NoteUnwritten(spans int64) {
	d.unwritten = spans
	file, err := os.OpenFile(filepath.Join(d.Path, layout.FileUnwritten), os.O_WRONLY|os.O_CREATE, 0o666)
	if err == nil { // There is nowhere left to note that this failed.
		_, _ = fmt.Fprintf(file, "%20d\n", spans)
		_ = file.Close()
	}
}

func (d *Dir) closeUnwritten() {
	if d.unwritten == 0 && !d.Removed() {
		_ = os.Remove(filepath.Join(d.Path, layout.FileUnwritten)) // A 0 that stays says the same.
	}
}

// Unwritten returns how many spans are missing from the trace in dir.
func Unwritten(dir string) int64 {
	text, _ := readHead(filepath.Join(dir, layout.FileUnwritten), headSize) // Most runs have none.
	spans, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return spans
}
