//go:build unix

package tree

import "syscall"

const (
	onlyFolder     = syscall.O_DIRECTORY
	noFollowNoWait = syscall.O_NOFOLLOW | syscall.O_NONBLOCK
)
