// Package random draws values from the source of randomness that core's callers pass in.
package random

import (
	"encoding/binary"
	"encoding/hex"
	"io"
	"time"
)

// Int64 returns any int64.
func Int64(source io.Reader) int64 { return int64(binary.BigEndian.Uint64(read(source, 8))) }

// Text returns 128 bits as hex.
func Text(source io.Reader) string { return hex.EncodeToString(read(source, 16)) }

// Jitter returns d, give or take 20%.
func Jitter(source io.Reader, d time.Duration) time.Duration {
	fraction := float64(binary.BigEndian.Uint16(read(source, 2))) / (1<<16 - 1)
	return time.Duration(float64(d) * (0.8 + 0.4*fraction))
}

// read panics on failure, as crypto/rand does: going on would make secrets guessable.
func read(source io.Reader, n int) []byte {
	b := make([]byte, n)
	if _, err := io.ReadFull(source, b); err != nil {
		panic("the source of randomness failed: " + err.Error())
	}
	return b
}
