package balancer

// Ranking samples is most of the balancer's work. A full sort would take several times as long.

// quickselect returns what sorting would put at index n, and leaves nothing larger before that index.
func quickselect(values []micros, n int) micros {
	for len(values) > 1 {
		pivot := int64(medianOfThree(values[0], values[len(values)/2], values[len(values)-1]))
		split := partition(values, pivot)
		if split == 0 {
			// The pivot is the least value. Split off all that equal it, or the loop would not advance.
			split = partition(values, pivot+1)
			if n < split {
				break
			}
		}
		if n < split {
			values = values[:split]
		} else {
			values = values[split:]
			n -= split
		}
	}
	return values[n]
}

func medianOfThree(a, b, c micros) micros { return clamp(c, min(a, b), max(a, b)) }

// partition moves the values below the limit to the front, and counts them.
func partition(values []micros, limit int64) (below int) {
	for i, value := range values {
		values[i], values[below] = values[below], value
		below += oneIf(int64(value) < limit)
	}
	return below
}

// appendBetween appends the values with from <= value < to, and counts those below that range.
func appendBetween(list, values []micros, from, to micros) (_ []micros, below int) {
	end := len(list)
	list = append(list, values...)
	for _, value := range values {
		// Each value is written, and kept only by moving past it.
		list[end] = value
		end += oneIf(value < to) - oneIf(value < from)
		below += oneIf(value < from)
	}
	return list[:end], below
}

// oneIf compiles to code without a branch. On samples in random order, half of all branches would be mispredicted.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
