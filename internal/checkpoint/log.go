package checkpoint

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"kilogo/internal/checkpoint/spool"
	"kilogo/internal/checkpoint/tree"
)

const (
	formatVersion = 1
	logSuffix     = ".jsonl"
)

var errNewer = errors.New("written by a newer kilogo; upgrade to use it")

// Label says whose turn it is.
type Label struct {
	Session string `json:"session"`
	Message string `json:"message"` // the user's message that started it
	Model   string `json:"model"`
	Review  bool   `json:"review,omitempty"` // the user made its changes, by rejecting an agent's
}

// Info is the heading of a turn's log.
type Info struct {
	Version int    `json:"version"`
	ID      string `json:"id"` // ids sort by age
	Label
	Started time.Time `json:"started"`
	GitDirs []string  `json:"git_dirs,omitempty"`
}

// line is a line of a turn's log after its heading: a change, or one of the marks.
type line struct {
	Path   rawPath     `json:"path,omitempty"`
	Before *tree.State `json:"before,omitempty"`
	After  *tree.State `json:"after,omitempty"` // nil announces a write that a kill may cut short
	Unsure bool        `json:"unsure,omitempty"`

	Mark string    `json:"mark,omitempty"`
	Gap  tree.Gap  `json:"gap,omitempty"`
	Time time.Time `json:"time,omitzero"`
}

// The marks. The changes after markUndo or markRedo are those that it is about to make.
const (
	markOutside   = "outside"   // a tool wrote Path, which is outside the workspace
	markUnwatched = "unwatched" // commands ran while Path was not all covered
	markHeld      = "held"      // the sandbox took back a change to Path
	markNeighbor  = "neighbor"  // another checkout moved the ref at Path
	markScanned   = "scanned"   // the changes before it were found by a scan at Time
	markUndo      = "undo"
	markRedo      = "redo"
	markDone      = "done"
)

// rawPath survives JSON even if it is not UTF-8.
type rawPath string

func (p rawPath) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(p))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

func (p *rawPath) UnmarshalText(text []byte) error {
	path, err := strconv.Unquote(`"` + string(text) + `"`)
	*p = rawPath(path)
	return err
}

func changeLine(path string, before, after tree.State, unsure bool) line {
	return line{Path: rawPath(path), Before: &before, After: &after, Unsure: unsure}
}

// logFile adds to a turn's log, which exists only once it has a line.
type logFile struct {
	*spool.File
	info Info
}

func (s *Store) logPath(id string) string { return filepath.Join(s.turnDir(), id+logSuffix) }

func (s *Store) appendLog(info Info, size int64) logFile {
	return logFile{spool.New(s.logPath(info.ID), size), info}
}

func (f logFile) add(l line) {
	if f.Size() == 0 {
		f.Append(encodeLine(f.info))
	}
	f.Append(encodeLine(l))
}

func encodeLine(value any) []byte {
	data, _ := json.Marshal(value) // these types always encode
	return append(data, '\n')
}

// readLog reads a log, or only its heading if visit is nil. It returns the size of its whole lines:
// a kill can cut the last one short.
func readLog(path string, visit func(line)) (info Info, size int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return info, 0, err
	}
	defer file.Close()
	for in := bufio.NewReader(file); size == 0 || visit != nil; {
		text, err := in.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break
		}
		var l line
		if err == nil && size == 0 {
			info, err = decodeInfo(text)
		} else if err == nil {
			if err = json.Unmarshal(text, &l); err == nil {
				visit(l)
			}
		}
		if err != nil {
			return info, size, fmt.Errorf("cannot read the checkpoint %s: %w", path, err)
		}
		size += int64(len(text))
	}
	return info, size, nil
}

func decodeInfo(text []byte) (info Info, err error) {
	err = json.Unmarshal(text, &info)
	if info.Version > formatVersion {
		return info, errNewer
	}
	return info, err
}
