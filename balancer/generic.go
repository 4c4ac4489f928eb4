package balancer

import "cmp"

// typicalLength is the capacity of lists that last for one round. Being constant, it keeps them off the heap.
const typicalLength = 64

func clamp[T cmp.Ordered](value, least, most T) T { return min(max(value, least), most) }

// all reports whether every item meets the condition.
func all[T any](items []T, condition func(T) bool) bool {
	for _, item := range items {
		if !condition(item) {
			return false
		}
	}
	return true
}

// lastOf returns the last n items, or all if there are fewer.
func lastOf[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }

// appendKeepingLast appends an item to a list of at most n, and drops the oldest to make room.
func appendKeepingLast[T any](items []T, item T, n int) []T {
	if items == nil {
		items = make([]T, 0, n)
	}
	kept := copy(items, lastOf(items, n-1))
	return append(items[:kept], item)
}
