package review

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"kilogo/internal/api"
	"kilogo/internal/checkpoint"
	"kilogo/internal/edit"
	"kilogo/internal/testenv"
)

// Each review is worked out afresh from checkpoints and verdicts, and must come out as the user left it.
func TestVerdictsHoldThroughLaterTurns(t *testing.T) {
	testenv.Property(t, func(r *rapid.T) {
		must := func(err error) {
			if err != nil {
				r.Fatal(err)
			}
		}
		store := checkpoint.Open(t.TempDir(), t.TempDir(), checkpoint.Options{})
		s := Session{ID: "session", Checkpoints: store, Quotable: func(string) bool { return true }, Mask: strings.Clone}
		name := store.FileName("file")
		look := func() api.ReviewFile {
			review, err := s.Review(filepath.Clean(name))
			must(err)
			return append(review.Files, api.ReviewFile{})[0]
		}
		read := func() string {
			data, _ := os.ReadFile(name) // it may have been deleted
			return string(data)
		}
		ascii := rapid.Map(texts(), strings.NewReplacer("\xe9", "e", "\uFEFF", "", "\r", "").Replace)
		settled := ascii.Draw(r, "start")
		must(os.WriteFile(name, []byte(settled), 0o644))
		for range rapid.IntRange(1, 4).Draw(r, "turns") {
			turn := store.Begin(checkpoint.Label{Session: s.ID}, nil)
			must(turn.BeforeWrite(name))
			if rapid.IntRange(0, 5).Draw(r, "kind") == 3 {
				must(os.RemoveAll(name))
			} else {
				must(os.WriteFile(name, []byte(ascii.Draw(r, "text")), 0o644))
			}
			failure := turn.AfterWrite(name)
			_, err := turn.End()
			must(errors.Join(failure, err))

			file := look()
			if file.ID == "" && read() != settled || file.ID != "" && (file.Before != settled || file.After != read() || file.Edited) {
				r.Fatalf("%q has become %q, and the review is %+v", settled, read(), file)
			}
			var verdict api.Verdict
			var left []string
			before, after := edit.Lines(file.Before), edit.Lines(file.After)
			accepted, kept := slices.Clone(before), slices.Clone(after)
			for _, h := range slices.Backward(file.Hunks) {
				switch rapid.SampledFrom([]string{"leave", "accept", "reject"}).Draw(r, "verdict") {
				case "accept":
					verdict.Accept = append(verdict.Accept, h.ID)
					accepted = slices.Replace(accepted, h.OldStart-1, h.OldStart-1+h.OldLines, after[h.NewStart-1:][:h.NewLines]...)
				case "reject":
					verdict.Reject = append(verdict.Reject, h.ID)
					kept = slices.Replace(kept, h.NewStart-1, h.NewStart-1+h.NewLines, before[h.OldStart-1:][:h.OldLines]...)
				default:
					left = append(left, h.ID)
				}
			}
			if len(left) == len(file.Hunks) {
				continue
			}
			must(s.Decide(verdict))
			if read() != strings.Join(kept, "") || slices.ContainsFunc(look().Hunks, func(h api.Hunk) bool { return !slices.Contains(left, h.ID) }) {
				r.Fatalf("after %+v on %+v the file is %q, and the review %+v", verdict, file, read(), look())
			}
			if !rapid.Bool().Draw(r, "undo") {
				settled = strings.Join(accepted, "")
			} else if must(s.Undecide()); !reflect.DeepEqual(look(), file) {
				r.Fatalf("after an undo the review is %+v, want %+v", look(), file)
			}
		}
	})
}
