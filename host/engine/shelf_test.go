package engine

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAShelfNeverDealsARowTwiceAndEndsWhole(t *testing.T) {
	const size = 200
	random, s := rand.New(rand.NewPCG(1, 2)), newShelf(size)
	var held []span
	for range 2000 {
		length := 1 + random.IntN(40)
		run, found := s.take(length)
		if !found {
			at := random.IntN(len(held))
			s.give(held[at])
			held = slices.Delete(held, at, at+1)
			continue
		}
		overlaps := slices.ContainsFunc(held, func(other span) bool { return other.begin < run.end && run.begin < other.end })
		if overlaps || run.length() != length || run.begin < 0 || run.end > size {
			t.Fatalf("got %v for %d rows, beside %v", run, length, held)
		}
		held = append(held, run)
	}
	for _, run := range held {
		s.give(run)
	}
	if _, found := s.take(size); !found || s.left != 0 {
		t.Errorf("after all was given back, the shelf is %+v", s)
	}
}
