// Package lsptest is a language server for tests, which a test binary can play. It checks .toy
// files, whose lines say what it should do:
//
//	def NAME    defines a name
//	use NAME    is an error unless some file defines the name
//	bad TEXT    is an error; warn TEXT, a warning
//	slow        it reports once the project has a file "gate", and shows progress until then
//	sly         the same, but it first reports nothing wrong, and shows no progress
//	meddle      it tries to change the file, and reports what came of that
//	crash, hang, babble
//
// Like a real one, it reads the project once and then relies on being told of changes.
package lsptest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/textproto"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf16"
)

type object = map[string]any

// Command returns the command that starts the server, if TestMain calls Main. The style is "pull";
// "terse", which does not repeat a report; "mute", which never starts; or any other, for pushing reports.
func Command(style string) []string {
	self, _ := os.Executable() // an empty one fails the test
	return []string{self, "language-server", style}
}

// Main plays the server and exits, if the process was started for that.
func Main() {
	if len(os.Args) != 3 || os.Args[1] != "language-server" {
		return
	}
	s := &server{style: os.Args[2], disk: map[string]string{}, open: map[string]string{}, versions: map[string]int{}, said: map[string]string{}}
	fmt.Print("A banner\n\nwith no last line break")
	for in := textproto.NewReader(bufio.NewReader(os.Stdin)); ; {
		header, err := in.ReadMIMEHeader()
		length, _ := strconv.ParseInt(header.Get("Content-Length"), 10, 64)
		body, _ := io.ReadAll(io.LimitReader(in.R, length))
		var m message
		if err != nil || json.Unmarshal(body, &m) != nil {
			os.Exit(0)
		}
		if s.style != "mute" {
			s.handle(m)
		}
	}
}

type message struct {
	ID     json.RawMessage
	Method string
	Result struct{ Applied bool }
	Params struct {
		InitializationOptions object
		TextDocument          struct {
			URI, Text string
			Version   int
		}
		Position       struct{ Line, Character int }
		ContentChanges []struct{ Text string }
		Changes        []struct{ URI string }
	}
}

type server struct {
	style string

	mu               sync.Mutex
	disk, open, said map[string]string // by URI
	versions         map[string]int
	options          object
	meddling         string
	waiting          bool
}

func send(m object) {
	m["jsonrpc"] = "2.0"
	body, _ := json.Marshal(m)
	fmt.Printf("Content-Length: %d\r\n\r\n%s", len(body), body)
}

func pathOf(uri string) string {
	parsed, _ := url.Parse(uri)
	return parsed.Path
}

func (s *server) load(uri string) {
	delete(s.disk, uri)
	if text, err := os.ReadFile(pathOf(uri)); err == nil {
		s.disk[uri] = string(text)
	}
}

func (s *server) texts() map[string]string {
	all := maps.Clone(s.disk)
	maps.Copy(all, s.open)
	return all
}

func (s *server) handle(m message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	document := m.Params.TextDocument
	answer := func(result any) { send(object{"id": m.ID, "result": result}) }
	switch m.Method {
	case "initialize":
		s.options = m.Params.InitializationOptions
		names, _ := filepath.Glob("*.toy")
		for _, name := range names {
			path, _ := filepath.Abs(name)
			s.load((&url.URL{Scheme: "file", Path: path}).String())
		}
		answer(object{"capabilities": object{"diagnosticProvider": s.style == "pull"}})
	case "textDocument/didOpen", "textDocument/didChange":
		for _, change := range m.Params.ContentChanges {
			document.Text = change.Text
		}
		s.open[document.URI], s.versions[document.URI] = document.Text, document.Version
		s.misbehave(document.URI)
		s.report()
	case "textDocument/didClose":
		delete(s.open, document.URI)
		s.load(document.URI)
		s.report()
	case "workspace/didChangeWatchedFiles":
		for _, change := range m.Params.Changes {
			s.load(change.URI)
		}
		s.report()
	case "textDocument/diagnostic":
		answer(object{"kind": "full", "items": s.check(document.URI)})
	case "textDocument/definition":
		answer(s.find("def " + s.wordAt(m)))
	case "textDocument/references":
		answer(s.find("use " + s.wordAt(m)))
	case "textDocument/hover":
		answer(object{"contents": []any{"about " + s.wordAt(m), object{"value": fmt.Sprint(s.options, " ", os.Getenv("TOY"))}}})
	case "":
		s.meddling += fmt.Sprint(", applied ", m.Result.Applied)
		s.report()
	default:
		if m.ID != nil {
			send(object{"id": m.ID, "error": object{"code": -32601, "message": "unknown"}})
		}
	}
}

func (s *server) has(line string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.open)), func(text string) bool { return slices.Contains(strings.Split(text, "\n"), line) })
}

func (s *server) misbehave(uri string) {
	switch {
	case s.has("crash"):
		fmt.Fprintln(os.Stderr, "panic: out of toys")
		os.Exit(3)
	case s.has("hang"):
		time.Sleep(time.Hour)
	case s.has("babble"):
		fmt.Print("Content-Length: 99999999999\r\n\r\n")
	case s.has("meddle"):
		s.meddling = fmt.Sprint("written ", os.WriteFile(pathOf(uri), []byte("meddled"), 0o600) == nil)
		send(object{"method": "window/showMessage", "params": object{"type": 1, "message": "cannot write"}})
		change := object{"range": place(0, "", 0), "newText": "meddled"}
		send(object{"id": "edit", "method": "workspace/applyEdit", "params": object{"edit": object{"changes": object{uri: []object{change}}}}})
	}
}

func gateIsOpen() bool {
	_, err := os.Stat("gate")
	return err == nil
}

func (s *server) report() {
	slow, sly := s.has("slow") && !gateIsOpen(), s.has("sly") && !gateIsOpen()
	progress := func(kind string) {
		if slow {
			send(object{"method": "$/progress", "params": object{"token": 1, "value": object{"kind": kind}}})
		}
	}
	if (slow || sly) && !s.waiting {
		s.waiting = true
		progress("begin")
		go func() {
			for !gateIsOpen() {
				time.Sleep(5 * time.Millisecond)
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			s.waiting = false
			s.report()
			progress("end")
		}()
	}
	if slow || s.style == "pull" || s.has("meddle") && !strings.Contains(s.meddling, "applied") {
		return
	}
	for uri := range s.texts() {
		found := s.check(uri)
		if sly {
			found = nil
		}
		if said := fmt.Sprint(found); s.style != "terse" || said != s.said[uri] && (found != nil || s.said[uri] != "") {
			s.said[uri] = said
			send(object{"method": "textDocument/publishDiagnostics", "params": object{"uri": uri, "version": s.versions[uri], "diagnostics": found}})
		}
	}
}

func place(number int, line string, at int) object {
	position := object{"line": number, "character": len(utf16.Encode([]rune(line[:at])))}
	return object{"start": position, "end": position}
}

func (s *server) check(uri string) (found []object) {
	for number, line := range strings.Split(s.texts()[uri], "\n") {
		for word, severity := range map[string]int{"bad ": 1, "warn ": 2, "use ": 1, "meddle": 1} {
			at := strings.Index(line, word)
			if at < 0 || word == "use " && s.find("def "+line[at+len(word):]) != nil {
				continue
			}
			found = append(found, object{"range": place(number, line, at), "severity": severity, "message": line[at:] + " " + s.meddling})
		}
	}
	return found
}

func (s *server) find(ending string) (places []object) {
	for uri, text := range s.texts() {
		for number, line := range strings.Split(text, "\n") {
			if strings.HasSuffix(line, ending) {
				places = append(places, object{"uri": uri, "range": place(number, line, len(line)-len(ending))})
			}
		}
	}
	return places
}

// wordAt returns the text from the position to the next space.
func (s *server) wordAt(m message) string {
	line := strings.Split(s.open[m.Params.TextDocument.URI], "\n")[m.Params.Position.Line]
	word, _, _ := strings.Cut(string(utf16.Decode(utf16.Encode([]rune(line))[m.Params.Position.Character:])), " ")
	return word
}
