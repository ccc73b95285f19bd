// Package replica makes fresh copies of a repository, so that each pass of an agent starts
// from the same files and the user's own stay as they are. A working folder goes in, and a
// [Copy] with its uncommitted, untracked and ignored files comes out.
//
// A copy lies at its whole path below a new folder, and links stand in for what is beside it:
//
//	/home/ann/shop       SCRATCH/001/home/ann/shop       copied
//	/home/ann/main/.git  SCRATCH/001/home/ann/main/.git  copied, if shop is a worktree of main
//	/home/ann/lib        SCRATCH/001/home/ann/lib        a link to /home/ann/lib
//
// So a relative path that leaves the tree finds what it always did, be it in a link, a
// build file or git's own records. Only absolute paths need mending. A copy is no sandbox.
package replica
