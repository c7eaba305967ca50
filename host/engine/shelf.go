package engine

import "slices"

// shelf deals out runs of cache rows, so that a short prompt does not hold as many as the longest.
type shelf struct {
	size, left int
	gaps       []span // in order, and never adjacent
}

func newShelf(size int) shelf { return shelf{size, size, []span{spanOf(0, size)}} }

// take returns the lowest run that is free. On a CPU, rows that are never used then cost no memory.
func (s *shelf) take(length int) (run span, found bool) {
	at := slices.IndexFunc(s.gaps, func(gap span) bool { return gap.length() >= length })
	if at < 0 {
		return span{}, false
	}
	run = spanOf(int(s.gaps[at].begin), length)
	if s.gaps[at].begin = run.end; s.gaps[at].length() == 0 {
		s.gaps = slices.Delete(s.gaps, at, at+1)
	}
	s.left -= length
	return run, true
}

func (s *shelf) give(run span) {
	s.left += run.length()
	first, _ := slices.BinarySearchFunc(s.gaps, run.begin, func(gap span, begin int32) int { return int(gap.begin - begin) })
	end := first
	if end < len(s.gaps) && s.gaps[end].begin == run.end {
		run.end, end = s.gaps[end].end, end+1
	}
	if first > 0 && s.gaps[first-1].end == run.begin {
		run.begin, first = s.gaps[first-1].begin, first-1
	}
	s.gaps = slices.Replace(s.gaps, first, end, run)
}
