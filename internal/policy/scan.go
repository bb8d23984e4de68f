package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Past these limits, which no real line nears, the rest counts as a command that cannot be read.
const (
	longestLine    = 1 << 20
	mostScanned    = 8 * longestLine // bytes, with nested text counted each time
	deepestNesting = 16              // of wrappers and scripts within scripts
	mostFolders    = 16              // that may be the current one
)

// command is a simple command that a line may run.
type command struct {
	words        []word
	redirections string   // as written, each after a space
	wrappers     []string // the commands that it is the tail of
	opaque       bool     // could run anything; its one word is for showing
}

// fileUse is a path that a line redirects to or from, or hands to a common file command.
type fileUse struct {
	permission string
	path       string // absolute, unless unknown
	unknown    bool
}

// scanner collects what a shell line may do, whichever of its branches are taken.
type scanner struct {
	commands []command
	files    []fileUse

	home    string
	dirs    []string // the folders that may be current; "" is one that is not known
	nesting int
	scanned int
}

func scanLine(line, dir, home string) *scanner {
	s := &scanner{home: home, dirs: []string{dir}}
	s.script(literal(line))
	if s.scanned > mostScanned {
		s.opaque(line)
	}
	return s
}

func (s *scanner) opaque(text string) {
	s.commands = append(s.commands, command{words: []word{literal(text)}, opaque: true})
}

// script scans shell text.
func (s *scanner) script(text word) {
	s.scanned += len(text.text)
	if len(text.text) > longestLine || s.nesting >= deepestNesting {
		s.opaque(text.text)
		return
	}
	s.nesting++
	defer func() { s.nesting-- }()
	// The shell runs the statements that come before a syntax error.
	readable := text.known()
	var stmts []*syntax.Stmt // scanned afterwards, when their here-documents have been read
	for stmt, err := range syntax.NewParser(syntax.Variant(syntax.LangBash)).StmtsSeq(strings.NewReader(text.text)) {
		if err != nil {
			readable = false
			break
		}
		stmts = append(stmts, stmt)
	}
	for _, stmt := range stmts {
		s.statement(script(text.text), stmt)
	}
	if !readable {
		s.opaque(text.text)
	}
}

// walk scans every statement within node.
func (s *scanner) walk(src script, node syntax.Node) {
	syntax.Walk(node, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			s.statement(src, node)
			return false
		case *syntax.CmdSubst:
			s.subshell(src, node.Stmts)
			return false
		case *syntax.Subshell:
			s.subshell(src, node.Stmts)
			return false
		case *syntax.WordIter:
			if mayBeExported(node.Name.Value) {
				s.commands = append(s.commands, command{words: []word{literal("for"), literal(node.Name.Value)}})
			}
		case *syntax.ParamExp:
			prompt := node.Exp != nil && node.Exp.Op == syntax.OtherParamOps && node.Exp.Word != nil && node.Exp.Word.Lit() == "P"
			lists := node.Names != 0 || node.Index != nil && slices.Contains([]string{"@", "*"}, src.of(node.Index))
			if prompt || node.Excl && !lists {
				s.opaque(src.of(node))
			}
		case *syntax.Assign:
			// Arithmetic on a variable runs a substitution in a subscript, even one that was quoted.
			if node.Value != nil && strings.Contains(src.word(node.Value).shape, "[$(") {
				s.opaque(src.of(node))
			}
		case *syntax.ExtGlob:
			// The parser keeps what is inside as plain text.
			if strings.Contains(node.Pattern.Value, "$(") || strings.Contains(node.Pattern.Value, "`") {
				s.opaque(src.of(node))
			}
		}
		return s.scanned <= mostScanned
	})
}

func (s *scanner) subshell(src script, stmts []*syntax.Stmt) {
	dirs := s.dirs
	for _, stmt := range stmts {
		s.statement(src, stmt)
	}
	s.dirs = dirs
}

// mayBeExported tells a variable that other programs may obey, such as PATH, from a script's own.
func mayBeExported(name string) bool {
	return len(name) > 1 && name != strings.ToLower(name) || strings.HasSuffix(name, "_proxy")
}

// statement scans stmt and returns the folders that may be current once it has succeeded.
func (s *scanner) statement(src script, stmt *syntax.Stmt) []string {
	if s.scanned > mostScanned {
		return s.dirs
	}
	var cmd command
	var input *word
	var written strings.Builder
	for _, r := range stmt.Redirs {
		s.walk(src, r)
		target := src.word(r.Word)
		s.scanned += len(target.text)
		written.WriteString(" " + r.Op.String() + " " + target.text)
		if text := s.redirect(src, r, target); text != nil {
			input = text
		}
	}
	cmd.redirections = written.String()

	switch node := stmt.Cmd.(type) {
	case nil:
		return s.dirs
	case *syntax.BinaryCmd:
		succeeded := s.statement(src, node.X)
		if node.Op != syntax.AndStmt {
			s.statement(src, node.Y)
			return s.dirs
		}
		either := s.dirs
		s.dirs = succeeded
		succeeded = s.statement(src, node.Y)
		s.dirs = union(either, s.dirs)
		return succeeded
	case *syntax.CallExpr:
		if len(node.Args) > 0 || slices.ContainsFunc(node.Assigns, func(a *syntax.Assign) bool { return mayBeExported(a.Name.Value) }) {
			cmd.words = assignments(src, node.Assigns)
		}
		for _, arg := range node.Args {
			for _, w := range src.words(arg) {
				if s.scanned += len(w.text) + 1; s.scanned <= mostScanned {
					cmd.words = append(cmd.words, w)
				}
			}
		}
	case *syntax.DeclClause:
		cmd.words = append([]word{literal(node.Variant.Value)}, assignments(src, node.Args)...)
	}
	s.walk(src, stmt.Cmd)
	if moved := s.command(cmd, input); moved != nil {
		if s.dirs = union(s.dirs, moved); !stmt.Negated {
			return moved
		}
	}
	return s.dirs
}

func assignments(src script, assigns []*syntax.Assign) []word {
	words := make([]word, len(assigns))
	for i, a := range assigns {
		words[i] = literal(src.of(a))
		if a.Value != nil {
			w := src.word(a.Value)
			name := strings.TrimSuffix(src.of(a), w.source)
			words[i].text, words[i].shape = name+w.text, name+w.shape
		}
	}
	return words
}

func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	if all = slices.Compact(all); len(all) > mostFolders {
		return []string{""}
	}
	return all
}

// redirect notes the file that r opens, or returns the text that it feeds to the command.
func (s *scanner) redirect(src script, r *syntax.Redirect, target word) *word {
	switch r.Op {
	case syntax.WordHdoc:
		return &target
	case syntax.Hdoc, syntax.DashHdoc:
		body := literal("")
		if r.Hdoc != nil && target.source == target.text {
			body = src.cook(r.Hdoc.Parts, inHereDoc)
		} else if r.Hdoc != nil {
			body = literal(r.Hdoc.Lit())
		}
		return &body
	case syntax.DplIn:
	case syntax.RdrIn:
		s.use(permRead, target)
	case syntax.RdrInOut:
		s.use(permRead, target)
		s.use(permEdit, target)
	default:
		if r.Op == syntax.DplOut && strings.Trim(target.text, "0123456789-") == "" {
			break
		}
		// A wildcard picks an existing file, and a brace any, by a name that no rule would see.
		if !target.variable && (!target.known() || strings.Contains(target.text, "{")) {
			target.variable = true
		}
		s.use(permEdit, target)
	}
	return nil
}

func (s *scanner) use(permission string, path word) {
	switch path.text {
	case "/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/1", "/dev/fd/2", "/dev/zero", "/dev/urandom":
		return
	}
	if strings.HasPrefix(path.source, "<(") || strings.HasPrefix(path.source, ">(") {
		return
	}
	for _, found := range s.paths(path) {
		s.scanned += len(found)
		if found == "" {
			s.files = append(s.files, fileUse{permission: permission, path: path.text, unknown: true})
		} else {
			s.files = append(s.files, fileUse{permission: permission, path: found})
		}
	}
}

// paths returns what w may name; "" is a path that is not known.
func (s *scanner) paths(w word) []string {
	path := w.text
	if !strings.HasPrefix(w.source, "'") {
		path = expandHome(path, s.home)
	}
	onlyHome := path != w.text && strings.Count(w.shape, hole) == 1 && w.shape[:1] == hole
	if w.variable && !onlyHome || strings.HasPrefix(path, "~") && strings.HasPrefix(w.source, "~") {
		return []string{""}
	}
	if filepath.IsAbs(path) || strings.HasPrefix(path, "/") {
		return []string{path}
	}
	paths := make([]string, len(s.dirs))
	for i, dir := range s.dirs {
		if dir != "" {
			paths[i] = dir + string(filepath.Separator) + path
		}
	}
	return paths
}
