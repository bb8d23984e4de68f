package gitdata

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// TableList is the file, in a git folder, that names the tables of a repository that keeps its refs
// in the reftable format.
const TableList = "reftable/tables.list"

// Ref is a reference in a reftable.
type Ref struct {
	ID     string // in hexadecimal, unless the ref is symbolic
	Target string
	Update uint64 // counts up with each transaction, and survives the merging of tables
}

// ReadRefs returns a git folder's refs by name, or none if it has no reftable. read returns the
// content of a path in that folder. A table counts up to its first fault.
func ReadRefs(read func(rel string) []byte) map[string]Ref {
	const mostTables = 1000 // git merges them as it goes, and keeps a few dozen at most
	refs, count := map[string]Ref{}, 0
	for table := range strings.FieldsSeq(string(read(TableList))) {
		if count++; count > mostTables || strings.ContainsAny(table, `/\`) {
			break
		}
		readTable(read("reftable/"+table), refs)
	}
	return refs
}

// LastUpdate returns the number of the last transaction in a table, which its file's name gives.
func LastUpdate(table string) uint64 {
	var first, last uint64
	_, _ = fmt.Sscanf(table, "0x%x-0x%x-", &first, &last) // any other file has none
	return last
}

// readTable lays the ref blocks of one table over refs.
func readTable(data []byte, refs map[string]Ref) {
	const shortHeading, longHeading, blockHeading = 24, 28, 4
	if len(data) < longHeading || string(data[:4]) != "REFT" || data[4] != 1 && data[4] != 2 {
		return
	}
	at, hashSize, firstUpdate := shortHeading, sha1.Size, bigEndian(data[8:16])
	if data[4] == 2 {
		if at = longHeading; string(data[shortHeading:at]) == "s256" {
			hashSize = sha256.Size
		}
	}
	// The first block's length counts from the start of the file.
	for start := 0; at+blockHeading <= len(data) && data[at] == 'r'; start = at {
		end := start + int(bigEndian(data[at+1:at+blockHeading]))
		if end > len(data) || end < at+blockHeading+2 {
			return
		}
		restarts := end - 2 - 3*int(bigEndian(data[end-2:end]))
		if restarts < at+blockHeading || !readRecords(data[at+blockHeading:restarts], hashSize, firstUpdate, refs) {
			return
		}
		at = len(data) - len(bytes.TrimLeft(data[end:], "\x00"))
	}
}

func readRecords(block []byte, hashSize int, firstUpdate uint64, refs map[string]Ref) bool {
	const deleted, direct, peeled, symbolic, maxName = 0, 1, 2, 3, 4096
	in, ok := bytes.NewBuffer(block), true
	number := func() int64 {
		n, err := readOffsetNumber(in)
		ok = ok && err == nil
		return n
	}
	take := func(n int64) []byte {
		ok = ok && n <= int64(in.Len())
		return in.Next(int(min(n, int64(in.Len()))))
	}
	for name := ""; in.Len() > 0; {
		kept, sizeAndKind := number(), number()
		if kept > int64(len(name)) || kept+sizeAndKind>>3 > maxName {
			return false
		}
		name = name[:kept] + string(take(sizeAndKind>>3))
		ref, kind := Ref{Update: firstUpdate + uint64(number())}, sizeAndKind&7
		switch kind {
		case direct, peeled:
			ref.ID = hex.EncodeToString(take(int64(hashSize)))
			take((kind - direct) * int64(hashSize))
		case symbolic:
			ref.Target = string(take(number()))
		}
		if !ok || kind > symbolic {
			return false
		}
		if refs[name] = ref; kind == deleted {
			delete(refs, name)
		}
	}
	return true
}

func bigEndian(field []byte) (n uint64) {
	for _, b := range field {
		n = n<<8 | uint64(b)
	}
	return n
}
