// Package command gives a shell command the name under which its time is reported. A command
// line, an argument list or a tool's arguments go in, and a [Command] comes out.
//
// The name is the program, its subcommand, and the task of a task runner. No other argument
// leaves this package.
//
//	cd api && CI=1 npm run lint -- --fix 2>&1 | tail    npm run lint
//	go build ./... && go test ./...                     go build && go test
//	bash scripts/build.sh release                       build.sh
package command
