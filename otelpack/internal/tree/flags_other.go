//go:build !unix

package tree

const (
	onlyFolder     = 0
	noFollowNoWait = 0
)
