// Command stagebar shows which stage of an agent owns the seconds, and how many
// calls were in flight. Run "stagebar help" for its commands.
package main

import (
	"os"
)

func main() {
	os.Exit(execute(os.Args[1:], console{os.Stdin, os.Stdout, os.Stderr}))
}
