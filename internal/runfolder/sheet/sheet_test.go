package sheet_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/internal/runfolder/sheet"
	"github.com/stagebar/stagebar/internal/testkit"
)

func times(text string) string {
	table, err := sheet.Read(text, 2, "stage", "ms")
	var values []float64
	if err == nil {
		err = table.EachDecimal(1, func(_ sheet.Row, value float64) error {
			values = append(values, value)
			return nil
		})
	}
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(values)
}

func TestATableAsSpreadsheetsSaveIt(t *testing.T) {
	for _, text := range []string{
		"stage,ms\na,1234.5\nb,2\n",
		"A title, \"quoted\n\nMS;Stage\r\n1.234,5;a\r\n;\r\n2;b\r\n",
		"stage\tms\ra\t1 234,5\rb\t2",
		"stage,ms\na,\"1,234.5\"\nstage,ms\nb,+2e0\n",
	} {
		testkit.Equal(t, times(text), "[1234.5 2]")
	}
}

func TestWhatCannotBeReadNamesItsLine(t *testing.T) {
	for row, cause := range map[string]string{
		`a,"1,234"`: "can have decimals or thousands", "a,1,5": "more cells", "a": "fewer cells",
		"a,-1": "not a number", "a,NaN": "not a number", "a,inf": "not a number",
		"a,0x10": "not a number", "a,": "not a number", "a,1_0": "not a number",
	} {
		testkit.Has(t, times("stage,ms\n"+row+"\n"), "line 2", cause)
	}
	testkit.Equal(t, times("a,b\n1,2\n"), sheet.ErrNoHeader.Error())
}

func TestARowOfMillionsOfCellsIsRefused(t *testing.T) {
	for _, cells := range []string{",", ",\"\n\""} {
		table, err := sheet.Read("a,b\n1,2\n3,4"+strings.Repeat(cells, 2<<20), 2, "a", "b")
		testkit.Must(t, err)
		testkit.Has(t, fmt.Sprint(table.Each(func(sheet.Row) error { return nil })), "the row after line 2 is over the limit")
	}
}
