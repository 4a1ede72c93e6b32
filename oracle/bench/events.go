package main

import "math/rand/v2"

// Times are milliseconds since the Unix epoch.
const (
	second = 1000
	minute = 60 * second
	hour   = 60 * minute

	firstTime     = 1_704_110_400 * second // 2024-01-01 12:00 UTC
	declaredDelay = 5 * second
	maxDisorder   = 2 * second
)

const (
	fileCount     = 4
	paidFileCount = fileCount / 2 // the join reads this many files of orders, and as many of payments
	ordersPerHour = 1_000_000     // over all files
	merchantCount = 1000
	customerCount = 200_000
	firstOrderID  = 4_100_000_000
)

// An event is an order or a payment, before a schema gives it a form.
type event struct {
	file, line         int
	orderID, time      int64
	merchant, customer int
	cents              int64
}

// nextOrder returns the order on one line of one file. Files take turns, so all cover the same hours.
func nextOrder(r *rand.Rand, file, line int) event {
	number := int64(line*fileCount + file)
	e := event{
		file:    file,
		line:    line,
		orderID: firstOrderID + number,
		time:    firstTime + number*hour/ordersPerHour,
		// Some merchants are far busier than others, and most amounts are small.
		merchant: r.IntN(min(1+r.IntN(2*merchantCount), merchantCount)),
		customer: r.IntN(customerCount),
		cents:    99 + r.Int64N(1000<<r.IntN(8)),
	}
	if r.IntN(10) == 0 {
		e.time = max(e.time-r.Int64N(maxDisorder), firstTime)
	}
	return e
}

// nextPayment returns a payment for an earlier order in the file of the same
// number. Half come within a minute of the order, and the rest after it.
func nextPayment(r *rand.Rand, file, line int) event {
	const linesPerMinute = ordersPerHour / fileCount / 60
	e := nextOrder(r, file, line)
	e.time += maxDisorder // disorder cannot then put a payment before its order
	linesBack := min(line, r.IntN(linesPerMinute*9/10))
	if r.IntN(2) == 0 {
		linesBack = linesPerMinute*11/10 + r.IntN(10*linesPerMinute)
	}
	e.orderID -= int64(linesBack * fileCount)
	return e
}

// status is "pending" for a fifth of all orders.
func status(r *rand.Rand) string {
	switch percent := r.IntN(100); {
	case percent < 70:
		return "paid"
	case percent < 90:
		return "pending"
	case percent < 97:
		return "failed"
	}
	return "refunded"
}
