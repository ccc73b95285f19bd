package main

import "os"

func main() {
	os.Exit(execute(os.Args[1:], console{os.Stdin, os.Stdout, os.Stderr}))
}
