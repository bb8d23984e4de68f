package config

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"kilogo/internal/config/jsonc"
	"kilogo/internal/ignore"
)

// project is the configuration that the workspace brings.
type project struct {
	sources []*source
	trusted bool
	ignored sync.Map          // *ignore.List by root
	pulled  map[string][]byte // what {file:} pulls in, as it was hashed
}

const trustVersion = 1

// approvals is the stored record of one project. Its folders may differ in the files that apply
// to them, so it holds an approval for each set of files, by the hash of their paths.
type approvals struct {
	Version  int                 `json:"version"`
	Root     string              `json:"root"`
	Approved map[string]approval `json:"approved"`
}

type approval struct {
	Files  string `json:"files"`  // the hash of the configuration
	Pulled string `json:"pulled"` // the hash of what it pulls in
}

func (c *Config) trustFile() string {
	return filepath.Join(c.Dirs.Data, "trust", digest([][]byte{[]byte(c.Root)})+".json")
}

func digest(parts [][]byte) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// ignoreList returns the .kilocodeignore of the checkout at root.
func (p *project) ignoreList(root string) *ignore.List {
	list, known := p.ignored.Load(root)
	if !known {
		text, err := ignore.ReadKilo(root)
		if err != nil { // the sandbox and the file tools report it
			text = []byte("*")
		}
		list, _ = p.ignored.LoadOrStore(root, ignore.ParseKilo(text))
	}
	return list.(*ignore.List)
}

// digests returns the hashes of the files' paths and of their content.
func (p *project) digests() (set, files string) {
	var names, contents [][]byte
	for _, s := range p.sources {
		names, contents = append(names, []byte(s.name)), append(contents, s.data)
	}
	return digest(names), digest(contents)
}

// eachReference visits the references in n's keys and strings.
func eachReference(n *jsonc.Node, visit func(reference, jsonc.Pos)) {
	inText := func(text string, pos jsonc.Pos) {
		for ref := range references(text) {
			visit(ref, pos)
		}
	}
	if n.Is(jsonc.String) {
		inText(n.Text, n.Pos)
	}
	for _, item := range n.List() {
		eachReference(item, visit)
	}
	for key, value := range n.Members() {
		inText(key, value.Pos)
		eachReference(value, visit)
	}
}

// pull reads all that the project's {file:} references name, and returns it with its hash.
func (p *project) pull(dirs Dirs) (pulled map[string][]byte, hash string, err error) {
	pulled = map[string][]byte{}
	var parts [][]byte
	size := 0
	for _, s := range p.sources {
		if s.translate != nil {
			continue
		}
		eachReference(s.raw, func(ref reference, pos jsonc.Pos) {
			file := dirs.resolve(ref.target, s.dir)
			if _, done := pulled[file]; done || ref.kind != "file" || err != nil {
				return
			}
			data, readErr := readFile(os.OpenFile, file)
			if size += len(data); size > maxPulled {
				readErr = errPulledTooMuch
			}
			if readErr != nil {
				err = pos.Errorf("%w", readErr)
			}
			pulled[file], parts = data, append(parts, []byte(file), data)
		})
	}
	return pulled, digest(parts), err
}

func readApprovals(file string) (approvals, error) {
	record := approvals{Version: trustVersion, Approved: map[string]approval{}}
	data, err := readFile(os.OpenFile, file)
	switch {
	case absent(err):
		return record, nil
	case err != nil:
		return record, err
	case json.Unmarshal(data, &record) != nil || record.Approved == nil:
		return record, fmt.Errorf("%s is damaged; remove it with `kilogo trust --revoke`", file)
	case record.Version != trustVersion:
		return record, errors.New("this project's approval is from a newer kilogo; upgrade, or run `kilogo trust --revoke`")
	}
	return record, nil
}

func (p *project) trust(pulled map[string][]byte) {
	p.trusted, p.pulled = true, pulled
	for _, s := range p.sources {
		s.scope = trusted
	}
}

// findTrust marks the project's sources as trusted if the user approved them as they are now.
func (l *loader) findTrust() {
	p := l.project
	for _, s := range l.sources {
		if s.scope == untrusted {
			p.sources = append(p.sources, s)
		}
	}
	if len(p.sources) == 0 {
		return
	}
	record, err := readApprovals(l.trustFile())
	if err != nil {
		l.warnings.add(named(l.Root), "the project is not trusted: %v", err)
		return
	}
	set, files := p.digests()
	// Nothing outside the project is read for configuration that the user has not seen.
	if approved := record.Approved[set]; approved.Files == files {
		pulled, hash, err := p.pull(l.Dirs)
		if err == nil && hash == approved.Pulled {
			p.trust(pulled)
			return
		}
	}
	if len(record.Approved) > 0 {
		l.warnings.add(named(l.Root), "the project's configuration is not the one that you approved; review it with `kilogo trust`")
	}
}
