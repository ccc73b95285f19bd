package replica

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// mostWorkers is where more of them only wait for the file system's locks.
const mostWorkers = 8

// smallFile is the size up to which a file costs more to open than to copy.
const smallFile = 64 << 10

// copyFolders gives each folder to one worker, as the system makes a folder's entries one at a time.
func (c *Copy) copyFolders(ctx context.Context, folders []folder) error {
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(min(runtime.GOMAXPROCS(0), mostWorkers))
	var linksOut sync.Mutex
	for _, f := range folders {
		into := c.place(f.path)
		if err := os.MkdirAll(into, 0o700); err != nil {
			return cmp.Or(workers.Wait(), err)
		}
		workers.Go(func() error {
			pair := openPair(f.path, into)
			defer pair.close()
			for _, entry := range f.entries {
				isPlainAndSmall := entry.Mode() == entry.Mode().Perm() && entry.Size() <= smallFile
				if isPlainAndSmall && c.cannotClone.Load() && ctx.Err() == nil && pair.copyQuickly(entry) {
					continue
				}
				from, to := filepath.Join(f.path, entry.Name()), filepath.Join(into, entry.Name())
				var err error
				if entry.Mode().IsRegular() {
					err = c.copyFile(from, to, entry)
				} else {
					err = c.copyLink(from, to, &linksOut)
				}
				if err = cmp.Or(unlessGone(err), ctx.Err()); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return workers.Wait()
}

// copyFile keeps the time of the last change, by which build tools tell what is up to date.
// It never makes a hard link, through which an edit would reach the original.
func (c *Copy) copyFile(from, to string, info fs.FileInfo) error {
	if !c.cannotClone.Load() {
		if clone(from, to) == nil {
			return setModeAndTime(to, info)
		}
		c.cannotClone.Store(true)
	}
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return cmp.Or(err, out.Chmod(info.Mode()), out.Close(), os.Chtimes(to, time.Time{}, info.ModTime()))
}

func (c *Copy) copyLink(from, to string, linksOut *sync.Mutex) error {
	text, err := os.Readlink(from)
	if err != nil {
		return err
	}
	target, leadsOut := c.linkTarget(from, text)
	if leadsOut && holds(c.Top, to) {
		linksOut.Lock()
		c.LinksOut = append(c.LinksOut, c.fromTop(to))
		linksOut.Unlock()
	}
	return os.Symlink(target, to)
}

func setModeAndTime(path string, info fs.FileInfo) error {
	return cmp.Or(os.Chmod(path, info.Mode()), os.Chtimes(path, time.Time{}, info.ModTime()))
}
