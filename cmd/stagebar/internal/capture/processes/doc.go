// Package processes finds the programs that a command starts, without changing the
// command: it only reads what the system says of its processes, many times a second.
//
// A process id goes into [Watcher.Watch]. When the command has ended, [Tree.Runs] takes the
// times of its model calls and tools, and gives the runs that explain its time: the
// outermost programs, seen through shells and launchers, without the agent itself.
//
// A run is named as package command says. No other argument leaves this package.
package processes
