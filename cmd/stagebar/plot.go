package main

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/chart"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input"
)

func plotCommand(c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "plot INPUT [INPUT] FILE",
		Short:   "Draw occupancy and the stacked bar as a PNG or SVG",
		Long:    "FILE's extension chooses the format. Two inputs go on the same axes.",
		Example: "  stagebar plot stagebar-out run.png\n  stagebar plot stagebar-demo/serial stagebar-demo/overlap both.svg",
		Args:    takes(2, 3, "one or two inputs, and then the file to write"),
	}
	opts := inputFlags(cmd, c)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		inputs, file := args[:len(args)-1], args[len(args)-1]
		format := strings.ToLower(strings.TrimPrefix(filepath.Ext(file), "."))
		kind, known := map[string]fileKind{"png": pngFile, "svg": svgFile}[format]
		if !known {
			return usageError("%s must end in .png or .svg", file)
		}
		var series []chart.Series
		for _, name := range inputs {
			run, err := input.Load(cmd.Context(), []string{name}, *opts, nil)
			if err != nil {
				return err
			}
			label := filepath.Base(input.DisplayName(name))
			if len(inputs) == 2 && filepath.Base(inputs[0]) == filepath.Base(inputs[1]) {
				label = filepath.Base(filepath.Dir(name))
			}
			series = append(series, chart.Series{Label: label, Run: run.Run})
		}
		return output{file, kind, inputs}.write(c, func(w io.Writer) error { return chart.Plot(w, format, series) })
	}
	return cmd
}
