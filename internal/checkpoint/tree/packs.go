package tree

import (
	"errors"
	"io"
	"strings"

	"kilogo/internal/checkpoint/blob"
)

// adoptPacks lets the saved copies of git's packs stand in for the files that they hold. That is done
// only before the first command ever runs here: a command could forge a pack, and each new pack
// would be kept for as long as one file needs it.
func (s *scan) adoptPacks(l *listing) {
	cursor := Cursor{Roots: s.Roots}
	defer cursor.Close()
	for name, pack := range l.entries {
		stem, ok := strings.CutSuffix(name, ".pack")
		if !ok || !pack.HasBlob() || pack.Size <= blob.MaxSmall {
			continue
		}
		if index, size, err := cursor.Open(join(l.path, stem+".idx")); err == nil {
			err = s.Blobs.AddPackIndex(pack.ID, pack.Size, io.NewSectionReader(index, 0, size))
			if index.Close(); err != nil && !errors.Is(err, blob.ErrFull) {
				s.fail(err)
			}
		}
	}
}
