package dispatch

import (
	"cmp"
	"time"

	"k8s.io/utils/third_party/forked/golang/btree"
)

// A queue is an ordered set of entries. Ties go to the one that the board saw first.
type queue = *btree.BTree[*entry]

func newQueue(compare func(a, b *entry) int) queue {
	return btree.New(16, func(a, b *entry) bool {
		return cmp.Or(compare(a, b), cmp.Compare(a.arrival, b.arrival)) < 0
	})
}

func queueByTime(of func(*entry) time.Time) queue {
	return newQueue(func(a, b *entry) int { return of(a).Compare(of(b)) })
}

func byPriorityThenAge(a, b *entry) int {
	return cmp.Or(cmp.Compare(b.task.Spec.Priority, a.task.Spec.Priority), a.turn.since.Compare(b.turn.since))
}
