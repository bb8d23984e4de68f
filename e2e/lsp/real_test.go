//go:build e2e

package lsp_test

import (
	"archive/zip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

func search(path, query string) string {
	return "\ncall call_tool " + rig.JSON(object{"name": "lsp", "arguments": object{"operation": "workspaceSymbol", "filePath": path, "query": query}}) + "\n"
}

func TestGopls(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "gopls")
	r := rig.New(t)
	r.Env = append(r.Env, "GOPROXY=off")
	r.Config(`{"lsp": {"gopls": {"wait": 120000}}}`)
	r.Write("service/go.mod", "module example.org/shop\n\ngo 1.22\n")
	r.Write("service/shape/shape.go", "\ufeffpackage shape\r\n\r\ntype Shape interface{ Area() int }\r\n\r\ntype Square struct{ Side int }\r\n\r\n"+
		"func (s Square) Area() int { return Times(s.Side, s.Side) }\r\n\r\n// Times multiplies.\r\nfunc Times(a, b int) int { return a * b }\r\n")
	r.Write("service/main.go", "package main\n\nimport \"example.org/shop/shape\"\n\nvar old int = \"was wrong\"\n\n"+
		"func main() { println(\"😀😀\", shape.Times(2, 3)) }\n")
	const shape, main = "service/shape/shape.go", "service/main.go"
	r.Script(edit(main, "func main", "var _ = missing\n\nfunc main") + `expect service/main.go:7:9: undefined: missing
		reject was wrong` +
		edit(main, "var _ = missing\n\n", "") + `reject New errors` +
		ask("goToDefinition", main, 7, 35) + `expect service/shape/shape.go:10:6: func Times(a, b int)` +
		ask("findReferences", shape, 10, 6) + `expect service/main.go:7:35: func main
		expect service/shape/shape.go:7:37:` +
		ask("hover", main, 7, 35) + `expect Times multiplies.` +
		ask("documentSymbol", shape, 0, 0) + `expect 5:6: struct Square
		expect "  5:21: field Side int"` +
		search(main, "Square") + `expect service/shape/shape.go:5:6: struct` +
		ask("goToImplementation", shape, 3, 6) + `expect shape.go:5:6: type Square` +
		ask("prepareCallHierarchy", shape, 10, 6) + `expect shape.go:10:6: function Times` +
		ask("incomingCalls", shape, 10, 6) + `expect service/main.go:7:35: in function main` +
		ask("outgoingCalls", shape, 7, 17) + `expect shape.go:10:6: function Times
		call bash {"command": "cd service; printf 'package shape\nconst Made = 1\nvar _ = theirs\n' >shape/made.go; mkdir far; printf 'package far\nimport \"example.org/shop/shape\"\nvar _ = shape.Square{Side: 1}\n' >far/far.go"}` +
		edit(main, "Times(2, 3)", "Times(2, shape.Made)") + `reject New errors` +
		edit(shape, "Side int }", "Side int8; Other int }\nvar _ = Square{}.Gone") + `expect Gone undefined
		reject theirs` +
		edit(shape, "Side int8;", "") + `expect service/far/far.go:3:22: unknown field Side
		say done`)
	r.Run("run", "work").OK("done")
	r.Script(`expect service/shape/made.go:3:9: undefined: theirs
		expect was wrong
		say done`)
	r.Run("run", "fix @problems").OK("done")
}

func TestGoplsInAProjectThatDoesNotLoad(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "gopls")
	r := rig.New(t)
	r.Env = append(r.Env, "GOPROXY=off")
	r.Config(`{"lsp": {"gopls": {"wait": 50000}}}`)
	r.Write("go.mod", "module example.org/app\n\nnonsense\n")
	r.Write("main.go", "package main\n\nfunc main() {}\n")
	r.Script(edit("main.go", "{}", "{ println() }") + `reject still checking
		reject New errors
		call bash {"command": "echo module example.org/app >go.mod"}` +
		edit("main.go", "println()", "missing()") + `expect undefined: missing
		say done`)
	r.Run("run", "work").OK("done")
}

// What a command downloads goes to a layer of its own sandbox, over the user's cache.
func TestGoplsSeesAModuleThatACommandFetched(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "gopls")
	r := rig.New(t)
	r.Env = append(r.Env, "GOPROXY=off")
	r.Config(`{"lsp": {"gopls": {"wait": 120000}}}`)
	r.Write(filepath.Join(r.Home, "go/pkg/mod/cache/lock"), "")
	var archive strings.Builder
	zipped := zip.NewWriter(&archive)
	file, err := zipped.Create("example.org/lib@v1.0.0/lib.go")
	if err == nil {
		_, err = io.WriteString(file, "package lib\n\nconst Answer = 42\n")
	}
	if err = errors.Join(err, zipped.Close()); err != nil {
		t.Fatal(err)
	}
	for ending, content := range map[string]string{"zip": archive.String(), "mod": "module example.org/lib\n", "info": `{"Version": "v1.0.0"}`} {
		r.Write(".proxy/example.org/lib/@v/v1.0.0."+ending, content)
	}
	r.Write("go.mod", "module example.org/app\n\ngo 1.22\n")
	r.Write("main.go", "package main\n\nfunc main() {}\n")
	r.Script(edit("main.go", "{}", "{ println() }") + `reject New errors
		call bash {"command": "GOPROXY=file://$PWD/.proxy GOSUMDB=off go get example.org/lib@v1.0.0"}
		expect added example.org/lib` +
		write("use.go", "package main\n\nimport \"example.org/lib\"\n\nvar _, _ = lib.Answer, lib.Question\n") + `expect undefined: lib.Question
		reject could not import
		say done`)
	r.Run("run", "work").OK("done")
}

func TestTypeScript(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "node")
	modules, _ := filepath.Abs("node_modules")
	_, err := os.Stat(filepath.Join(modules, ".bin/typescript-language-server"))
	testenv.Need(t, err == nil, "`npm ci` in e2e/lsp")
	r := rig.New(t)
	r.Env = append(r.Env, "PATH="+filepath.Join(modules, ".bin")+":"+os.Getenv("PATH"))
	r.Config(rig.JSON(object{"lsp": object{"typescript": object{"wait": 120_000}}, "sandbox": object{"readable_paths": []string{modules}}}))
	r.Write("tsconfig.json", `{"compilerOptions": {"strict": true, "lib": ["es5"], "types": []}}`)
	r.Write("shape.ts", "\ufeffexport interface Shape { area(): number }\r\nexport class Square implements Shape {\r\n  area() { return times(2, 2) }\r\n}\r\n"+
		"/** Multiplies. */\r\nexport function times(a: number, b: number) { return a * b }\r\n")
	r.Write("main.ts", "import { times } from './shape'\nconst old: number = 'was\u2028wrong\u2029'\nfunction run() { return ['😀😀', times(2, 3)] }\n")
	r.Write("far.ts", "import { Square } from './shape'\nnew Square().area()\n")
	r.Write("made.ts", "export const first = 1\n")
	r.Script(edit("main.ts", "function run", "missing()\nfunction run") + `expect main.ts:3:1: Cannot find name 'missing'
		reject not assignable` +
		edit("main.ts", "missing()\n", "") + `reject New errors
		reject still checking` +
		ask("goToDefinition", "main.ts", 3, 32) + `expect shape.ts:6:17: export function times` +
		ask("findReferences", "shape.ts", 6, 17) + `expect main.ts:3:32: function run` +
		ask("hover", "main.ts", 3, 32) + `expect Multiplies.` +
		ask("documentSymbol", "shape.ts", 0, 0) + `expect "2:14: class Square\n  3:3: method area"` +
		search("main.ts", "Square") + `expect shape.ts:2:1: class Square` +
		ask("goToImplementation", "shape.ts", 1, 18) + `expect shape.ts:2:14: export class Square` +
		ask("prepareCallHierarchy", "shape.ts", 6, 17) + `expect shape.ts:6:17: function times` +
		ask("incomingCalls", "shape.ts", 6, 17) + `expect main.ts:3:32: in function run` +
		ask("outgoingCalls", "main.ts", 3, 10) + `expect shape.ts:6:17: function times
		call bash {"command": "echo 'export const second = 2' >>made.ts; echo 'export const third = 3' >born.ts"}` +
		write("new.ts", "import { second } from './made'\nimport { third, fourth } from './born'\n") + `expect no exported member 'fourth'
		reject second
		reject Cannot find module` +
		edit("shape.ts", "export class", "class") + `expect far.ts:1:10: Module '"./shape"' declares 'Square' locally
		reject not assignable
		say done`)
	r.Run("run", "work").OK("done")
	r.Script(`expect main.ts:2:7: Type 'string' is not assignable
		say done`)
	r.Run("run", "fix @problems").OK("done")
}
