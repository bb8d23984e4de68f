package api

import (
	"crypto/rand"
	"fmt"
	"sync/atomic"
	"time"
)

var lastStamp atomic.Int64

// NewID returns an identifier in Kilo's form: the prefix, "_" and 26 characters. Kilo orders
// messages and parts by identifier, so a later one sorts after an earlier one.
func NewID(prefix string) string {
	const perMillisecond, stampBits = 0x1000, 48
	for {
		last := lastStamp.Load()
		stamp := max(Now()*perMillisecond, last+1)
		if lastStamp.CompareAndSwap(last, stamp) {
			return fmt.Sprintf("%s_%012x%s", prefix, stamp&(1<<stampBits-1), rand.Text()[:14])
		}
	}
}

// Now returns the time as records hold it.
func Now() int64 { return time.Now().UnixMilli() }
