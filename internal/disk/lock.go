package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// ErrLocked means that another process, or pipeline, holds a lock.
var ErrLocked = errors.New("locked")

// Lock takes the lock at path, which the system releases if the process dies.
// It waits a moment, because a process that was just killed may still hold it.
func Lock(files FS, path string) (io.Closer, error) {
	const attempts, pause = 25, 10 * time.Millisecond
	for range attempts {
		if lock, err := files.Lock(path); !errors.Is(err, syscall.EWOULDBLOCK) {
			return lock, err
		}
		time.Sleep(pause)
	}
	return nil, ErrLocked
}

// Locked reports whether the lock at path is held.
func Locked(files FS, path string) bool {
	lock, err := files.Lock(path)
	if err == nil {
		err = lock.Close()
	}
	return errors.Is(err, syscall.EWOULDBLOCK)
}

// Lock uses flock. An fcntl lock belongs to the whole process, so it would not
// keep apart two pipelines in one program that spell the path differently.
func (system) Lock(path string) (io.Closer, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(&fs.PathError{Op: "lock", Path: path, Err: err}, file.Close())
	}
	return heldLock{file}, nil
}

type heldLock struct{ file *os.File }

// Close unlocks first, because a child that is being started shares the descriptor.
func (l heldLock) Close() error {
	return errors.Join(syscall.Flock(int(l.file.Fd()), syscall.LOCK_UN), l.file.Close())
}
