package table

import (
	"fmt"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/runfolder/sheet"
)

func readOccupancy(text string) (timeline.Steps, error) {
	table, err := sheet.Read(text, 2, "t_s", "in_flight")
	if err != nil {
		return nil, err
	}
	steps := make(timeline.Steps, 0, table.MostRows())
	err = table.EachDecimal(0, func(row sheet.Row, seconds float64) error {
		at, err := duration(row, seconds, time.Second)
		if err != nil {
			return err
		}
		if len(steps) > 0 && at < steps[len(steps)-1].At {
			return fmt.Errorf("line %d: the time goes backwards; sort the rows by t_s", row.Line)
		}
		level, err := table.Whole(row, 1)
		steps = append(steps, timeline.Step{At: at, InFlight: int(level)})
		return err
	})
	return steps, err
}
