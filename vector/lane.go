package vector

// A Lane is what stands for the partition in the order key of a row that may
// come from any of several sources. Lanes sort by source and then by partition,
// as input is read. With one source, a lane is the partition.
type Lane int64

const laneIndexBits = 40

// LaneOf returns the lane of a partition of one of so many sources.
func LaneOf(source, sources, partition int) Lane {
	return Lane(source)<<laneIndexBits | Lane(partition*sources+source)
}

// Index numbers lanes densely, in a way that a new partition does not disturb.
func (l Lane) Index() int { return int(l & (1<<laneIndexBits - 1)) }

// Split undoes [LaneOf].
func (l Lane) Split(sources int) (source, partition int) {
	return int(l >> laneIndexBits), l.Index() / sources
}
