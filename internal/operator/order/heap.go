package order

// A Heap holds items with the least key first. It is written out because
// container/heap would cost an allocation and several interface calls for each row.
type Heap []Item

// Push adds an item.
func (h *Heap) Push(e Item) {
	heap := append(*h, e)
	i := len(heap) - 1
	for ; i > 0 && heap[(i-1)/2].Key > e.Key; i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i], *h = e, heap
}

// Pop removes and returns the first item.
func (h *Heap) Pop() Item {
	heap := *h
	first, last := heap[0], heap[len(heap)-1]
	i := 0
	for child := 1; child < len(heap)-1; child = 2*i + 1 {
		// The last element is still in place, so child+1 exists.
		if heap[child+1].Key < heap[child].Key {
			child++
		}
		if heap[child].Key >= last.Key {
			break
		}
		heap[i], i = heap[child], child
	}
	heap[i], *h = last, heap[:len(heap)-1]
	return first
}
