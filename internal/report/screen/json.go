package screen

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/stagebar/stagebar/internal/words"
)

// JSON writes a value indented, with every control character escaped.
func JSON[T any](w io.Writer, value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	var safe strings.Builder
	for _, c := range string(data) {
		if c != '\n' && words.IsControl(c) {
			fmt.Fprintf(&safe, `\u%04x`, c)
		} else {
			safe.WriteRune(c)
		}
	}
	_, err = fmt.Fprintln(w, safe.String())
	return err
}
