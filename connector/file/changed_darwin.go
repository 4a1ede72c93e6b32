package file

import (
	"io/fs"
	"syscall"
)

// changeTime returns when a file's inode last changed. Unlike the modification
// time, no program can set it back.
func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctimespec.Nano() }

// birthTime returns when a file was created.
func birthTime(f *found) int64 { return f.Sys().(*syscall.Stat_t).Birthtimespec.Nano() }
