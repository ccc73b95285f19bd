// Command stagebar shows which stage of an agent owns the seconds, and how many
// calls were in flight. Run "stagebar help" for its commands.
package main
