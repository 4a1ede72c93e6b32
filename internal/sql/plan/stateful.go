package plan

// walk visits a node and all that it reads.
func walk(node Node, visit func(Node)) {
	visit(node)
	for _, input := range Inputs(node) {
		walk(input, visit)
	}
}

// StatefulNodes returns the windows and joins under a sink, outermost first.
func (s *Sink) StatefulNodes() (nodes []Node) {
	walk(s.Input, func(node Node) {
		if Bound(node) != "" {
			nodes = append(nodes, node)
		}
	})
	return nodes
}

// GroupSources numbers, from 1, the sets of sources whose rows meet in windows
// and joins. A source that no state is kept for is left out.
func (p *Pipeline) GroupSources() map[*Source]int {
	groups, group := map[*Source]int{}, 0
	for _, sink := range p.Sinks {
		for _, stateful := range sink.StatefulNodes() {
			group++
			walk(stateful, func(node Node) {
				scan, isScan := node.(*Scan)
				if !isScan {
					return
				}
				earlier := groups[scan.Source]
				for source := range groups {
					if groups[source] == earlier {
						groups[source] = group
					}
				}
				groups[scan.Source] = group
			})
		}
	}
	return groups
}
