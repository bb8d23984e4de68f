// Package tree records the state of a workspace's files, notices changes, and puts states back.
// It follows no symbolic link and blocks on no special file, whatever happens to a path meanwhile.
package tree

import (
	"encoding/binary"
	"io/fs"
	"time"

	"kilogo/internal/checkpoint/blob"
)

// Kind is what a path holds. The numbers are stored.
type Kind uint8

// The kinds.
const (
	Absent Kind = iota
	File
	Link
	Folder
	Special // a pipe, socket or device
)

// Gap says why content was not saved. The numbers are stored.
type Gap uint8

// The gaps.
const (
	Saved      Gap = iota
	TooLarge       // past the limit for one file
	NoRoom         // past the store's limit
	Unreadable     // no permission, or it would not hold still
	NotAFile       // of kind Special
	Dependency     // untracked, in a dependency or build folder
	Partly         // a dependency or build folder: what git tracks in it is saved
	TooMany        // a folder with entries past the limit on their number or depth
)

// Reason explains the gap to the user.
func (g Gap) Reason() string {
	switch g {
	case TooLarge:
		return "larger than checkpoints.max_file_mb"
	case NoRoom:
		return "no room within checkpoints.max_mb, or on the disk"
	case Unreadable:
		return "could not be read"
	case NotAFile:
		return "a pipe, socket or device"
	case Dependency, Partly:
		return "untracked content of a dependency or build folder"
	case TooMany:
		return "too many files, or nested too deeply"
	}
	return ""
}

// State is what a path holds at one moment.
type State struct {
	Kind Kind   `json:"kind,omitzero"`
	Gap  Gap    `json:"gap,omitzero"`
	Mode uint16 `json:"mode,omitzero"` // permission bits, as chmod takes them
	UID  uint32 `json:"uid,omitzero"`
	GID  uint32 `json:"gid,omitzero"`
	// ID names a file's content or a link's target. Where that was not saved, it is a fingerprint.
	ID   blob.ID `json:"id,omitzero"`
	Size int64   `json:"size,omitzero"`
}

// Same reports whether two states are alike but for their owner, which few users can put back.
func (s State) Same(other State) bool { return s.SameContent(other) && s.Mode == other.Mode }

// SameContent reports whether at most a change of mode separates two states.
func (s State) SameContent(other State) bool { return s.Kind == other.Kind && s.ID == other.ID }

// HasBlob reports whether ID names a stored blob.
func (s State) HasBlob() bool { return s.Gap == Saved && (s.Kind == File || s.Kind == Link) }

// Sighting is a State that was read from the disk.
type Sighting struct {
	State
	Changed     time.Time // when the path last changed; zero if it is absent
	fingerprint blob.ID
	stamp       uint64
}

// Is reports whether the path is still as it was in state.
func (s Sighting) Is(state State) bool {
	if state.Gap != Saved && state.ID != (blob.ID{}) {
		s.ID = s.fingerprint
	}
	return s.Same(state)
}

// inode is what fs.FileInfo leaves to each system.
type inode struct {
	number, links uint64
	uid, gid      uint32
	changed       time.Time
}

var specialBits = [...]struct {
	chmod uint16
	mode  fs.FileMode
}{{0o4000, fs.ModeSetuid}, {0o2000, fs.ModeSetgid}, {0o1000, fs.ModeSticky}}

func (s State) fileMode() fs.FileMode {
	mode := fs.FileMode(s.Mode) & fs.ModePerm
	for _, bit := range specialBits {
		if s.Mode&bit.chmod != 0 {
			mode |= bit.mode
		}
	}
	return mode
}

// outline returns the state that info describes, without its content.
func outline(info fs.FileInfo) State {
	node := inodeOf(info)
	s := State{Mode: uint16(info.Mode().Perm()), UID: node.uid, GID: node.gid}
	for _, bit := range specialBits {
		if info.Mode()&bit.mode != 0 {
			s.Mode |= bit.chmod
		}
	}
	switch info.Mode().Type() {
	case 0:
		s.Kind, s.Size = File, info.Size()
	case fs.ModeSymlink:
		s.Kind, s.Mode = Link, 0
	case fs.ModeDir:
		s.Kind = Folder
	default:
		s.Kind, s.Gap = Special, NotAFile
	}
	return s
}

// unsaved returns the state of something whose content is left out.
func unsaved(info fs.FileInfo, gap Gap) State {
	s := outline(info)
	s.Gap, s.ID = gap, fingerprintOf(info)
	return s
}

// fingerprintOf changes when content does, but not with the name or mode.
func fingerprintOf(info fs.FileInfo) (id blob.ID) {
	binary.LittleEndian.PutUint64(id[0:], uint64(info.ModTime().UnixNano()))
	binary.LittleEndian.PutUint64(id[8:], inodeOf(info).number)
	binary.LittleEndian.PutUint32(id[16:], uint32(info.Size()))
	return id
}

// stampOf changes whenever the file does, unless that happens within one tick of its clock.
// It is never zero.
func stampOf(info fs.FileInfo) uint64 {
	node := inodeOf(info)
	var stamp uint64
	for _, word := range [...]uint64{
		node.number, uint64(info.Size()), uint64(info.Mode()),
		uint64(info.ModTime().UnixNano()), uint64(node.changed.UnixNano()),
	} {
		stamp = (stamp ^ word) * 0x9e3779b97f4a7c15
		stamp ^= stamp >> 29
	}
	return max(stamp, 1)
}

// racy reports whether a file, seen at now, could change again and keep its stamp.
func racy(info fs.FileInfo, now time.Time) bool {
	changed, tick := inodeOf(info).changed, 25*time.Millisecond
	if changed.Nanosecond() == 0 {
		tick = 2 * time.Second // a file system that keeps whole seconds, or only even ones
	}
	return now.Sub(changed) < tick
}
