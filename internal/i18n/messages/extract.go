package main

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

const (
	extensionSource = "vscode/src"
	manifestTexts   = "vscode/package.nls.json"
)

// extract returns each message of the repository at root, with a file that uses it.
func extract(root string) (map[string]string, error) {
	used, err := scan(root, "internal/tui", "web/src", extensionSource)
	titles, manifestErr := manifest(root)
	for _, message := range titles {
		used[message] = cmp.Or(used[message], manifestTexts)
	}
	return used, errors.Join(err, manifestErr)
}

// manifest returns the English texts of the extension's package.json, by their keys.
func manifest(root string) (texts map[string]string, err error) {
	err = readJSON(filepath.Join(root, manifestTexts), &texts)
	return texts, err
}

func scan(root string, folders ...string) (map[string]string, error) {
	used, tree := map[string]string{}, os.DirFS(root)
	visit := func(name string, _ fs.DirEntry, err error) error {
		find := map[string]func(string) ([]string, error){".go": inGo, ".ts": inTypeScript, ".tsx": inTypeScript}[path.Ext(name)]
		if err != nil || find == nil || name == "web/src/i18n.ts" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		messages, err := find(string(source))
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		for _, message := range messages {
			used[message] = cmp.Or(used[message], name)
		}
		return nil
	}
	var err error
	for _, folder := range folders {
		err = errors.Join(err, fs.WalkDir(tree, folder, visit))
	}
	return used, err
}

// inGo also checks that each call names the placeholders of its message.
func inGo(source string) (messages []string, err error) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, "", source, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	for node := range ast.Preorder(file) {
		call, isCall := node.(*ast.CallExpr)
		if !isCall {
			continue
		}
		var message, given string
		switch source[call.Fun.Pos()-file.FileStart : call.Fun.End()-file.FileStart] {
		case "i18n.T":
			message = literal(call.Args[0])
			for i := 1; i+1 < len(call.Args); i += 2 {
				given += "{" + literal(call.Args[i]) + "}"
			}
		case "i18n.Count":
			message, given = literal(call.Args[2]), "{count}"
		default:
			continue
		}
		if message == "" || placeholders(message) != placeholders(given) {
			return nil, fmt.Errorf("line %d: a message must be one string literal, with a name and a value for each placeholder", positions.Position(call.Pos()).Line)
		}
		messages = append(messages, message)
	}
	return messages, nil
}

func literal(expression ast.Expr) (text string) {
	if basic, ok := expression.(*ast.BasicLit); ok {
		text, _ = strconv.Unquote(basic.Value) // a number gives ""
	}
	return text
}

const quoted = `"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`

// A call, and its message if that is a whole argument. That of counted is its second literal.
var typeScriptCall = regexp.MustCompile(`(?:^|[^\w.$]|\.\.\.|\bl10n\.)(?:(?:t|rich)\(|counted\((?:[^";]*"[^"]*",)?)\s*(?:(` + quoted + `)\s*[,)])?`)

func inTypeScript(source string) (messages []string, err error) {
	for _, at := range typeScriptCall.FindAllStringSubmatchIndex(source, -1) {
		var message string
		if at[2] >= 0 {
			inner := strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `\"`, `\"`, `"`, `\"`).Replace(source[at[2]+1 : at[3]-1])
			message, _ = strconv.Unquote(`"` + inner + `"`)
		}
		if message == "" {
			return nil, fmt.Errorf("line %d: a message must be one string literal", 1+strings.Count(source[:at[1]], "\n"))
		}
		messages = append(messages, message)
	}
	return messages, nil
}
