//go:build !linux

package cli

type heapPages struct{}

func (*heapPages) advise(bool) {}
