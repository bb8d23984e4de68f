package gitrepo

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Setting is one line of a git configuration file.
type Setting struct {
	Section    string // in lower case
	Subsection string
	Name       string // in lower case
	Value      string
}

// Key returns section.name, or section.*.name for a setting in a subsection.
func (s Setting) Key() string {
	if s.Subsection != "" {
		return s.Section + ".*." + s.Name
	}
	return s.Section + "." + s.Name
}

// Config is settings in the order in which git reads them.
type Config []Setting

// Get returns the last value of a setting that is in no subsection.
func (c Config) Get(key string) string {
	for _, s := range slices.Backward(c) {
		if s.Key() == key {
			return s.Value
		}
	}
	return ""
}

// Format returns the text of a file with these settings.
func (c Config) Format() []byte {
	var text bytes.Buffer
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	for i, s := range c {
		switch {
		case i > 0 && s.Section == c[i-1].Section && s.Subsection == c[i-1].Subsection:
		case s.Subsection == "":
			fmt.Fprintf(&text, "[%s]\n", s.Section)
		default:
			fmt.Fprintf(&text, "[%s \"%s\"]\n", s.Section, quote(s.Subsection))
		}
		fmt.Fprintf(&text, "\t%s = \"%s\"\n", s.Name, quote(s.Value))
	}
	return text.Bytes()
}

// ParseConfig reads a git configuration file. On an error it also returns the settings before it.
func ParseConfig(text []byte) (Config, error) {
	rest := strings.ReplaceAll(strings.TrimPrefix(string(text), "\ufeff"), "\r\n", "\n")
	if strings.Contains(rest, "\x00") {
		return nil, errors.New("it holds a NUL byte")
	}
	var config Config
	var current Setting
	for {
		var err error
		switch rest = strings.TrimLeft(rest, " \t\r\n"); {
		case rest == "":
			return config, nil
		case rest[0] == '#' || rest[0] == ';':
			_, rest, _ = strings.Cut(rest, "\n")
		case rest[0] == '[':
			current, rest, err = parseSection(rest[1:])
		default:
			if current, rest, err = parseSetting(current, rest); err == nil {
				config = append(config, current)
			}
		}
		if err != nil {
			return config, err
		}
	}
}

const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"

func cutName(text, characters string) (name, rest string) {
	rest = strings.TrimLeft(text, characters)
	return strings.ToLower(text[:len(text)-len(rest)]), rest
}

func parseSection(text string) (s Setting, rest string, err error) {
	malformed := errors.New("a section's heading is malformed")
	name, rest := cutName(text, nameCharacters+".")
	s.Section, s.Subsection, _ = strings.Cut(name, ".")
	if rest, closed := strings.CutPrefix(rest, "]"); closed && s.Section != "" {
		return s, rest, nil
	}
	rest, quoted := strings.CutPrefix(strings.TrimLeft(rest, " \t"), `"`)
	if !quoted || s.Section == "" || s.Subsection != "" {
		return s, "", malformed
	}
	var subsection []byte
	for i := 0; i+1 < len(rest) && rest[i] != '\n'; i++ {
		if rest[i] == '"' {
			if s.Subsection = string(subsection); rest[i+1] == ']' {
				return s, rest[i+2:], nil
			}
			break
		}
		if rest[i] == '\\' && rest[i+1] != '\n' {
			i++
		}
		subsection = append(subsection, rest[i])
	}
	return s, "", malformed
}

func parseSetting(s Setting, text string) (_ Setting, rest string, err error) {
	s.Name, rest = cutName(text, nameCharacters)
	switch rest = strings.TrimLeft(rest, " \t"); {
	case s.Name == "" || s.Section == "":
	case rest == "" || rest[0] == '\n':
		s.Value = "true"
		return s, rest, nil
	case rest[0] == '=':
		s.Value, rest, err = parseValue(rest[1:])
		return s, rest, err
	}
	return s, "", errors.New("a line is neither a section nor a setting")
}

func parseValue(text string) (value, rest string, err error) {
	var out []byte
	quoted, kept := false, 0 // kept is the length without trailing blanks
	i := 0
	for ; i < len(text) && text[i] != '\n'; i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\' && i+1 < len(text):
			i++
			if at := strings.IndexByte(`ntb"\`, text[i]); at >= 0 {
				out = append(out, "\n\t\b\"\\"[at])
			} else if text[i] != '\n' {
				return "", "", errors.New("a value has an unknown escape")
			}
		case quoted:
			out = append(out, c)
		case c == '#' || c == ';':
			_, rest, _ = strings.Cut(text[i:], "\n")
			return string(out[:kept]), rest, nil
		case c == ' ' || c == '\t' || c == '\r':
			if len(out) > 0 {
				out = append(out, c)
			}
			continue
		default:
			out = append(out, c)
		}
		kept = len(out)
	}
	if quoted {
		return "", "", errors.New("a quotation mark is not closed")
	}
	return string(out[:kept]), text[i:], nil
}

// Loader reads configuration files with those that they include.
type Loader struct {
	Home string
	// Applies decides on an includeIf condition that stands in file. Nil means that all apply.
	Applies func(condition, file string) bool

	// Included are the files named by includes so far, whether or not they exist.
	Included []string
	// Err is set once a file was too large to be read.
	Err error
}

// Load returns the settings of a file. One that is missing has none.
func (l *Loader) Load(file string) Config {
	text, err := readFile(file, maxConfigBytes)
	if errors.Is(err, errTooLarge) {
		l.Err = fmt.Errorf("%s is over %d MiB, so the hooks that it names cannot be guarded; shorten it", file, maxConfigBytes>>20)
	}
	own, _ := ParseConfig(text) // git itself tells the user of a broken file
	var all Config
	for _, s := range own {
		all = append(all, s)
		conditional := s.Key() == "includeif.*.path"
		if s.Key() != "include.path" && !conditional || conditional && l.Applies != nil && !l.Applies(s.Subsection, file) {
			continue
		}
		if path := Expand(s.Value, filepath.Dir(file), l.Home); !slices.Contains(l.Included, path) {
			l.Included = append(l.Included, path)
			all = append(all, l.Load(path)...)
		}
	}
	return all
}

// Expand makes a path from a setting absolute; a relative one starts at dir.
func Expand(path, dir, home string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
