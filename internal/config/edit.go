package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"kilogo/internal/config/jsonc"
)

// OwnFile returns the file that kilogo writes. It need not exist.
func (d Dirs) OwnFile() string {
	files := ownFiles(d)
	if _, err := os.Lstat(files[1]); err == nil {
		return files[1]
	}
	return files[0]
}

// Set stores value, as encoding/json writes it, at a path of keys in kilogo's own file, and
// returns that file. An object is merged into what is there.
func Set(dirs Dirs, keys []string, value any) (file string, err error) {
	data, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	n, err := jsonc.Parse("the value", data, nil)
	if err != nil {
		return "", err
	}
	return dirs.OwnFile(), setNode(dirs, keys, n)
}

// SetText is Set for a key and value from the command line. The value is JSON, unless the setting
// takes text or the value does not begin as JSON does.
func SetText(dirs Dirs, key, value string) (file string, err error) {
	at, err := parsePath(key)
	if err != nil {
		return "", err
	}
	s, err := shapeAt(at)
	if err != nil {
		return "", err
	}
	n := textNode(value, named("the value"))
	if s.form != text || value == "null" {
		parsed, err := jsonc.Parse("the value", []byte(value), func(string, jsonc.Pos) {})
		switch wantsText := s.form == anything || s.form == rules; {
		case parsed != nil && (!parsed.Bare || !wantsText):
			n = parsed
		case err != nil && strings.IndexAny(value, `{["`) == 0 && !hasReference(value):
			return "", err
		}
	}
	return dirs.OwnFile(), setNode(dirs, at, n)
}

func setNode(dirs Dirs, at path, n *jsonc.Node) error {
	if _, err := shapeAt(at); err != nil {
		return err
	}
	_, err := apply(dirs, n.Wrap(at...))
	return err
}

// apply merges patch into kilogo's own file, unless that would keep the configuration from loading.
func apply(dirs Dirs, patch *jsonc.Node) (notes []string, err error) {
	if err := refuseMasks(patch); err != nil {
		return nil, err
	}
	var found warnings
	// What a reference will hold is not known here.
	literal := mapText(patch, nil, func(n *jsonc.Node, _ path, _ string) *jsonc.Node {
		if hasReference(n.Text) {
			return nil
		}
		return n
	})
	if _, err := check(literal, &found); err != nil {
		return nil, err
	}
	eachReference(patch, func(ref reference, pos jsonc.Pos) {
		if ref.kind == "file" && err == nil {
			if _, err = readFile(os.OpenFile, dirs.resolve(ref.target, dirs.Config)); err != nil {
				err = pos.Errorf("%w; create that file first", err)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return found.list(), editFile(dirs.OwnFile(), func(tree *jsonc.Node) bool {
		merge(tree, patch)
		return true
	})
}

// Unset removes a key, as the command line names it, from kilogo's own files.
func Unset(dirs Dirs, key string) error {
	at, err := parsePath(key)
	if err != nil {
		return err
	}
	return Remove(dirs, at)
}

// Remove is Unset for a key that is given by its parts.
func Remove(dirs Dirs, keys []string) error {
	at, removed := path(keys), false
	for _, file := range ownFiles(dirs) {
		err := editFile(file, func(tree *jsonc.Node) bool {
			found := tree.Get(at[:len(at)-1]...).Take(at[len(at)-1]) != nil
			removed = removed || found
			return found
		})
		if err != nil {
			return err
		}
	}
	if !removed {
		return fmt.Errorf("%s is not in %s; to cancel a value in Kilo's files, set it to null", at, dirs.OwnFile())
	}
	return nil
}

// editFile lets change work on file's values as they are written, so that no secret which a
// reference stands for can reach the file.
func editFile(file string, change func(tree *jsonc.Node) bool) error {
	return withLock(file, func() error {
		data, err := readFile(os.OpenFile, file)
		if err != nil && !absent(err) {
			return err
		}
		tree, err := parse(file, data, &warnings{})
		if err != nil {
			return err
		}
		if tree == nil {
			tree = &jsonc.Node{Kind: jsonc.Object}
		}
		if !change(tree) {
			return nil
		}
		if data, err = jsonc.Rewrite(file, data, tree); err != nil {
			return err
		}
		if _, err := parse(file, data, &warnings{}); err != nil || len(data) > maxFile {
			return fmt.Errorf("%s was not changed: the result would be too large, too deeply nested or not UTF-8", file)
		}
		return replaceFile(file, data)
	})
}

func shapeAt(at path) (*shape, error) {
	s := settingsShape()
	for i, key := range at {
		parent := s
		if s = parent.child(key); s == nil || parent.form == list {
			return nil, fmt.Errorf("%s is not a setting%s", at[:i+1], didYouMean(key, parent))
		}
	}
	return s, nil
}

// parsePath reads what path.String writes.
func parsePath(text string) (path, error) {
	malformed := errors.New(`write a key as its parts joined by dots, with double quotes around a part that has a dot: provider.lab.models."tiny-1.5".name`)
	var at path
	for more := true; more; {
		var key string
		if quoted, err := strconv.QuotedPrefix(text); err == nil && text[0] == '"' {
			key, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it
			if text, more = strings.CutPrefix(text[len(quoted):], "."); !more && text != "" {
				return nil, malformed
			}
		} else if key, text, more = strings.Cut(text, "."); key == "" || key[0] == '"' {
			return nil, malformed
		}
		at = append(at, key)
	}
	return at, nil
}
