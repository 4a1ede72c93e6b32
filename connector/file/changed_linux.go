package file

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

// changeTime returns when a file's inode last changed. Unlike the modification
// time, no program can set it back.
func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctim.Nano() }

// birthTime returns when a file was created, or 0 if its file system does not say.
func birthTime(f *found) int64 {
	var info unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, f.path, 0, unix.STATX_BTIME, &info); err != nil || info.Mask&unix.STATX_BTIME == 0 {
		return 0
	}
	return info.Btime.Sec*1e9 + int64(info.Btime.Nsec)
}
