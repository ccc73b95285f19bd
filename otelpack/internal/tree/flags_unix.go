//go:build unix

package tree

import "syscall"

const (
	// Without O_NONBLOCK, package os spends four system calls on setting and clearing it.
	onlyFolder     = syscall.O_DIRECTORY | syscall.O_NONBLOCK
	noFollowNoWait = syscall.O_NOFOLLOW | syscall.O_NONBLOCK
)
