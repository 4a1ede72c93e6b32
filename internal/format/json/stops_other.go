//go:build !amd64 || purego

package json

func markBlocks(stops, foreign, data []byte) { markPortable(stops, foreign, data) }
