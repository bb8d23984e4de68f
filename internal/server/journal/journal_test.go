package journal

import (
	"context"
	"testing"

	"pgregory.net/rapid"

	"kilogo/internal/testenv"
)

// Whatever the pace of its readers, a journal stays within its bounds, and each reader gets every
// entry in order, or is told of the gap.
func TestReadersMissNothingSilently(t *testing.T) {
	const keep, most, largest = 2000, 8000, 1000
	ended, end := context.WithCancel(t.Context())
	end()
	testenv.Property(t, func(t *rapid.T) {
		j := New(keep, most)
		type follower struct {
			*Reader
			due, behind int // the index of its next entry, and the bytes from there on
		}
		var ids []string
		var sizes []int
		followers := []*follower{{Reader: j.Follow("")}}
		t.Repeat(map[string]func(*rapid.T){
			"append": func(t *rapid.T) {
				for range rapid.IntRange(1, 12).Draw(t, "count") {
					entry := Entry{Data: make([]byte, rapid.IntRange(0, largest).Draw(t, "size"))}
					j.Append("", func(id string) []byte { ids = append(ids, id); return entry.Data })
					sizes = append(sizes, entry.size())
					for _, each := range followers {
						each.behind += entry.size()
					}
				}
				if j.size > most || len(followers) == 0 && j.size > keep {
					t.Fatalf("it holds %d bytes", j.size)
				}
			},
			"read": func(t *rapid.T) {
				if len(followers) == 0 {
					t.Skip()
				}
				each := rapid.SampledFrom(followers).Draw(t, "reader")
				entries, gap := each.Next(ended)
				if gap != "" && (each.behind <= most || gap != ids[len(ids)-1]) {
					t.Fatalf("a gap up to %s for a reader %d bytes behind", gap, each.behind)
				}
				for _, entry := range entries {
					if entry.ID != ids[each.due] {
						t.Fatalf("got %s, want %s", entry.ID, ids[each.due])
					}
					each.due++
				}
				if gap == "" && each.due != len(ids) {
					t.Fatalf("it stopped at %d of %d", each.due, len(ids))
				}
				each.due, each.behind = len(ids), 0
			},
			"resume": func(t *rapid.T) {
				if len(ids) == 0 {
					t.Skip()
				}
				last := rapid.IntRange(0, len(ids)-1).Draw(t, "last")
				resumed := &follower{Reader: j.Follow(ids[last]), due: last + 1}
				for _, size := range sizes[resumed.due:] {
					resumed.behind += size
				}
				if resumed.behind > keep-largest-100 {
					resumed.behind = most + 1 // beyond what is sure to be kept
				}
				followers = append(followers, resumed)
			},
			"close": func(*rapid.T) {
				if len(followers) > 0 {
					followers[0].Close()
					followers = followers[1:]
				}
			},
		})
	})
}

func TestUnknownIDIsAGap(t *testing.T) {
	j := New(1000, 1000)
	for _, id := range []string{New(1, 1).Latest(), j.id(7), j.prefix + "ffffffffffffffff", j.prefix, "x"} {
		if _, gap := j.Follow(id).Next(t.Context()); gap != j.Latest() {
			t.Errorf("after %q the gap is %q", id, gap)
		}
	}
}
