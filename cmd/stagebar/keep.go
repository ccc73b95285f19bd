package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/keeper"
)

const keepName = "keep"

// keepCommand is what run leaves behind for the programs that outlive its command.
func keepCommand(c console) *cobra.Command {
	return &cobra.Command{
		Use: keepName, Hidden: true, Args: cobra.NoArgs,
		Short: "Pass on, unread, the traffic of programs that a measured command left running",
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := untilInterrupt(cmd.Context())
			defer stop()
			return keeper.Serve(ctx, c.stdin)
		},
	}
}

// keeperCommandLine returns nil if this program cannot find itself.
func keeperCommandLine() []string {
	self, err := os.Executable()
	if err != nil {
		return nil
	}
	return []string{self, keepName}
}
