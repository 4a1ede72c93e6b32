//go:build !amd64 || purego

package json

func markStops(bitmap, data []byte) { markStopsPortable(bitmap, data) }
