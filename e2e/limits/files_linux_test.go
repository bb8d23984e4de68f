package limits_test

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/llmtest"
	"kilogo/internal/testenv"
)

const (
	agentFile   = ".kilo/agent/a.md"
	commandFile = ".kilo/command/c.md"
	skillFile   = ".kilo/skills/s/SKILL.md"
	body        = `<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body><w:p><w:r><w:t>Start</w:t></w:r></w:p><w:p>`
	skillHead   = "---\ndescription: A skill\n---\n"
)

func ofSettings() []crossing {
	multiplied := "a0: &a0 [x, x]\n"
	for i := range 25 {
		multiplied += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	return []crossing{
		{name: "size of a settings file", given: given(sparse("kilo.json", huge)), says: words{"kilo.json is larger than 4 MiB; shorten"}},
		{name: "nesting of JSON", given: given(filled("kilo.json", "", "[", mib, "")), says: words{"kilo.json:1:", "more than 64 deep; look for"}},
		{name: "nesting of YAML", given: given(file(agentFile, "---\na: "+strings.Repeat("[", 99)+strings.Repeat("]", 99)+"\n---\n")), says: words{"64 levels", "less nesting"}},
		{name: "nesting of YAML without end", given: given(filled(".kilocodemodes", "a: ", "[", mib, "")), says: words{".kilocodemodes", "depth"}},
		{name: "aliases of aliases", given: given(file(".kilocodemodes", multiplied)), says: words{"200000 values", "fewer aliases"}},
		{
			name: "aliases of a long text", given: given(filled(agentFile, "---\na: &a ", "x", mib, "\nb: ["+strings.Repeat("*a,", 9000)+"]\n---\n")),
			says: words{"a.md:", "16 MiB of text; use fewer"},
		},
		{name: "entries of a list", given: given(filled("kilo.json", `{"instructions": [`, `"a",`, 10_001, "]}")), says: words{"instructions has more than 10000 entries; use fewer"}},
		{name: "number of agents", given: given(file("kilo.json", `{"agent": {`+numbered(`"a%d": {},`, 200_000)+"}}")), says: words{"agent has more than 10000 entries; use fewer"}},
		{
			name: "number of modes", given: given(file(".kilocodemodes", "customModes:\n"+numbered("- {slug: m%d, roleDefinition: x, groups: [read]}\n", 10_001))),
			says: words{".kilocodemodes", "10000 entries; use fewer"},
		},
		{
			name: "number of references", given: given(settings(`{"agent": {"a": {"prompt": "` + strings.Repeat("{env:LANG}", 10_001) + `"}}}`)),
			says: words{"10000 references; use fewer"},
		},
		{
			name:  "size of references",
			given: given(filled("big", "", "x", mib, ""), file("kilo.json", `{"agent": {"a": {"prompt": "`+strings.Repeat("{file:big}", 2000)+`"}}}`)),
			says:  words{"16 MiB in all; name smaller files"},
		},
		{
			name: "size of all commands", given: given(sparse(commandFile, 4*mib), copies(commandFile, ".kilo/command/%d.md", 1000)),
			says: words{"limit of 32 MiB; move other documents"},
		},
		{name: "settings that link to themselves", given: given(link("kilo.json", "kilo.json")), says: words{"too many links"}},
		{
			name: "an expression that backtracks", goesOn: true,
			given: given(file("kilo.json", `{"permission": {"edit": {"regex:^(a+)+$": "deny"}}}`)),
			model: calls("write", `{"filePath": "`+strings.Repeat("a", 60)+`b", "content": "x"}`, "denied by the permission rules"),
		},
		{
			name: "size of the ignore list", given: given(sparse(".kilocodeignore", huge)),
			args: words{"sandbox", "exec", "true"}, says: words{".kilocodeignore", "1 MiB; list folders"},
		},
	}
}

func ofInstructions() []crossing {
	return []crossing{
		{name: "size of instructions", given: given(filled("AGENTS.md", "", "A rule.\n", 70_000, "")), says: words{"AGENTS.md", "512 KiB; shorten"}},
		{name: "size of one file of instructions", given: given(sparse("AGENTS.md", huge)), says: words{"AGENTS.md is larger than 4 MiB; shorten"}},
		{
			name: "files in a folder of rules", goesOn: true, model: told(), says: words{"more than 10000 files"},
			given: given(file(".kilo/rules/a.bak", ""), copies(".kilo/rules/a.bak", ".kilo/rules/%d.bak", 10_001)),
		},
		{
			name: "a folder of rules that links to itself", goesOn: true, given: given(file(".kilo/rules/a.md", "Be brief."), link(".kilo/rules/again", ".")),
			model: []llmtest.Step{{ExpectAnywhere: words{"Be brief."}, RejectAnywhere: words{"again/"}, Say: "Noted."}},
		},
		{
			name: "alternatives of a pattern", goesOn: true, model: told(), says: words{"narrow them"},
			given: given(file("kilo.json", `{"instructions": ["`+strings.Repeat("{a,b}", 40)+`"]}`)),
		},
		{name: "size of a skill", goesOn: true, given: given(filled(skillFile, skillHead, "x", 300*kib, "")), model: told(), says: words{"256 KiB; move the details"}},
		{name: "placeholders of a command", given: given(filled(commandFile, "!`echo ", "$1 ", 500_000, "`")), args: words{"run", "/c x"}, says: words{"1000 placeholders", "use fewer"}},
		{
			name: "arguments that a command repeats", given: given(filled(commandFile, "", "$ARGUMENTS ", 1000, ""), filled("in", "", "x", 2*mib, "")),
			args: words{"run", "/c"}, stdin: "in", says: words{"over 32 MiB; put them in a file"},
		},
		{
			name: "arguments that a skill repeats", given: given(filled(skillFile, skillHead, "$ARGUMENTS ", 4000, "")),
			args: words{"run", "/s " + strings.Repeat("x", 100*kib)}, says: words{"over 32 MiB; put them in a file"},
		},
		{
			name: "output of a hook", goesOn: true, model: []llmtest.Step{{Expect: words{"1\n2\n3\n"}, Reject: words{"\n5000\n"}, Say: "Noted."}},
			given: given(settings(`{"hooks": {"h": {"on": "prompt", "command": "seq 9999; head -c 1100M /dev/zero"}}}`)),
		},
		{
			name: "time of a hook", given: given(settings(`{"hooks": {"h": {"on": "prompt", "command": "sleep 600", "timeout": 100}}}`)),
			says: words{"the hook h failed", "within 100 ms"},
		},
		{
			name: "size of a setup script", given: given(repository, filled(".kilo/setup-script", "", "true\n", 30_000, "")),
			args: words{"worktree", "create", "w"}, says: words{"100 KiB; have it call"},
		},
	}
}

func ofUsers() []crossing {
	return []crossing{
		{name: "piped input", given: given(sparse("in", huge)), stdin: "in", says: words{"16 MiB; put it in the project"}},
		{name: "an attachment", given: given(sparse("a.txt", huge)), args: words{"run", "go", "-f", "a.txt"}, says: words{"a.txt", "16 MiB; put it in the project"}},
		{
			name: "number of mentions", goesOn: true, given: given(file("a", "x"), copies("a", "a%d", 201)),
			args: words{"run", numbered("@a%d ", 201)}, model: told(), says: words{"@a200", "can have 200"},
		},
		{name: "a piped key", given: given(sparse("in", huge)), args: words{"auth", "login", "openai"}, stdin: "in", says: words{"64 KiB", "give the key alone"}},
		{name: "size of a session to import", given: given(sparse("s.json", huge)), args: words{"import", "s.json"}, says: words{"512 MiB; check that"}},
		{name: "nesting of a session to import", given: given(filled("s.json", "", "[", mib, "")), args: words{"import", "s.json"}, says: words{"line 1", "depth"}},
		{name: "size of Kilo's exported settings", given: given(sparse("s.json", huge)), args: words{"migrate", "s.json"}, says: words{"512 MiB; check that"}},
		{name: "size of settings to import", given: given(sparse("s.json", huge)), args: words{"config", "import", "s.json"}, says: words{"4 MiB; shorten"}},
		{name: "words of a search", args: words{"session", "list", "--search", numbered("w%d ", 33)}, says: words{"use at most 32 words"}},
		{
			name: "a file for the index", goesOn: true, args: words{"index", "build"}, says: words{"1 file"},
			given: given(file("a.go", "package a\n"), filled("b.go", "package a\n", "// A line.\n", 100_000, "")),
		},
		{name: "attempts", args: words{"run", "--attempts", "33", "go"}, says: words{"from 1 to 32"}},
		{name: "size of a skill's archive", given: given(sparse("s.zip", huge)), args: words{"skill", "add", "s.zip"}, says: words{"at most 64 MiB"}},
		{name: "entries of a skill's archive", given: given(folderArchive("folder/", 20_001)), args: words{"skill", "add", "s.zip"}, says: words{"20000 files", "name the folder"}},
		{name: "depth of a skill's archive", given: given(folderArchive(strings.Repeat("d/", 33), 1)), args: words{"skill", "add", "s.zip"}, says: words{"32 levels"}},
		{
			name: "a message from an editor", given: given(filled("in", `{"jsonrpc": "2.0", "id": 1, "method": "session/prompt", "params": {"a": "`, "x", 11*mib, "\"}}\n")),
			args: words{"acp"}, stdin: "in", goesOn: true, says: words{"10 MiB; attach less"},
		},
	}
}

func ofTools() []crossing {
	read := func(name string, texts ...string) []llmtest.Step {
		return calls("read", `{"filePath": "`+name+`"}`, texts...)
	}
	start := llmtest.Call{Name: "call_tool", Args: `{"name": "background_process", "arguments": {"action": "start", "command": "sleep 600"}}`}
	var pixel bytes.Buffer
	_ = png.Encode(&pixel, image.NewGray(image.Rect(0, 0, 1, 1))) // a buffer takes all
	all := []crossing{
		{name: "lines of a result", given: given(filled("a", "", "x\n", 5000, "")), model: read("a", "offset")},
		{name: "a line to read", given: given(filled("a", "", "x", 20*mib, "\nnext\n")), model: read("a", "bytes cut]", "2: next")},
		{name: "a line to search", given: given(filled("a", "", "x", 20*mib, " needle\n")), model: calls("grep", `{"pattern": "needle"}`, "needle")},
		{name: "a link to itself", given: given(link("a", "a")), model: read("a", "links")},
		{name: "a search through a circle of links", given: given(file("d/a", ""), link("d/up", "..")), model: calls("glob", `{"pattern": "**/a"}`, "d/a")},
		{name: "a file to change", given: given(sparse("a", huge)), model: calls("edit", `{"filePath": "a", "oldString": "a", "newString": "b"}`, "32 MiB", "use the shell")},
		{
			name: "the result of a change", given: given(filled("a", "", "x\n", 50_000, "")),
			model: calls("edit", `{"filePath": "a", "oldString": "x", "newString": "`+strings.Repeat("y", 50_000)+`", "replaceAll": true}`, "larger than 32 MiB"),
		},
		{name: "size of the ignore list, for a tool", given: given(file("a", "x"), sparse(".kilocodeignore", huge)), args: words{"run", "--no-sandbox", "go"}, model: read("a", "1 MiB; list folders")},
		{name: "results of a search", given: given(filled("a", "", "x\n", 101, "")), model: calls("grep", `{"pattern": "x"}`, "Stopped after 100 matches")},
		{name: "context of a search", given: given(filled("a", "x\n", "y\n", 200, "")), model: []llmtest.Step{
			llmtest.Use("grep", `{"pattern": "x", "context": 150}`), {Expect: words{"101- y"}, Reject: words{"102- y"}, Say: "Noted."},
		}},
		{name: "depth of a checkpoint", says: words{"undo does not cover a/a/"}, model: calls("bash", `{"command": "d=$(printf 'a/%.0s' $(seq 201)); mkdir -p $d; echo x >${d}f"}`)},
		{name: "elements of a paragraph", given: given(wordFile(body, "<b/>", mib+1)), model: read("a.docx", "Start", "elements")},
		{name: "groups of a glob", model: calls("glob", `{"pattern": "`+strings.Repeat("{a,b}", 40)+`"}`, "6 {} groups", "use a simpler one")},
		{name: "results of a glob", given: given(file("a", ""), copies("a", "a%d", 300)), model: calls("glob", `{"pattern": "a*"}`, "More files match; narrow the pattern")},
		{name: "length of an address", model: calls("webfetch", `{"url": "http://example.org/`+strings.Repeat("x", 16*kib)+`"}`, "over 16 KiB")},
		{name: "nesting of an expression", model: calls("grep", `{"pattern": "`+strings.Repeat("(", 2000)+strings.Repeat(")", 2000)+`"}`, "nests too deeply")},
		{name: "repeats of an expression", model: calls("grep", `{"pattern": "((a{999}){999}){999}"}`, "repeat count")},
		{name: "nesting of arguments", model: calls("read", `{"filePath": `+strings.Repeat("[", 20_000)+strings.Repeat("]", 20_000)+`}`, "JSON")},
		{name: "output of a command", model: calls("bash", `{"command": "echo start; head -c 1100M /dev/zero; echo end"}`, "start", "bytes cut", "end")},
		{name: "time of a command", model: calls("bash", `{"command": "sleep 600", "timeout": 100}`, "timed out after 100 ms")},
		{name: "background processes", model: append([]llmtest.Step{{Calls: slices.Repeat([]llmtest.Call{start}, 17)}}, told("16 processes are running", "stop one first")...)},
		{name: "size of a document", given: given(wordFile(body, "", 0), grown("a.docx", huge)), model: read("a.docx", "64 MiB", "with a command")},
		{name: "nesting of a document", given: given(wordFile(body, "<w:r>", 100_000)), model: read("a.docx", "Start", "nested over 200 deep")},
		{name: "text of a document", given: given(wordFile(body+"<w:r><w:t>", "x", 17*mib)), model: read("a.docx", "Start", "over 16 MiB")},
		{
			name: "images of a notebook", model: read("a.ipynb", "are left out; read from there"),
			given: given(filled("a.ipynb", `{"cells": [{"cell_type": "code", "source": "plot()", "outputs": [`,
				`{"output_type": "display_data", "data": {"image/png": "`+base64.StdEncoding.EncodeToString(pixel.Bytes())+`"}},`, 9, `{}]}]}`)),
		},
		{
			name: "the diff of an edit", args: words{"run", "--format", "json", "go"}, says: words{`"truncated":true`}, given: given(filled("a", "", strings.Repeat("y", 999)+"x\n", 300, "")),
			model: calls("edit", `{"filePath": "a", "oldString": "x", "newString": "z", "replaceAll": true}`),
		},
		{name: "pixels of an image", given: given(file("a.png", pngHeader(60_000))), model: read("a.png", "64 megapixels", "use a smaller copy")},
	}
	for i := range all {
		all[i].goesOn = true
	}
	return all
}

func repository(_ *testing.T, r *rig.Rig) {
	r.Git("init", "-q")
	r.Git("commit", "-qm", "Start", "--allow-empty")
}

// wordFile makes a.docx, whose XML has unit n times after its start.
func wordFile(start, unit string, n int) maker {
	return func(t *testing.T, r *rig.Rig) { r.Write("a.docx", rig.Word(t, start+strings.Repeat(unit, n))) }
}

// folderArchive makes s.zip, which names one folder n times, which is quick to unpack.
func folderArchive(folder string, n int) maker {
	return func(t *testing.T, r *rig.Rig) {
		var packed bytes.Buffer
		archive := zip.NewWriter(&packed)
		for range n {
			_, err := archive.Create(folder)
			testenv.Must(t, err)
		}
		testenv.Must(t, archive.Close())
		r.Write("s.zip", packed.String())
	}
}

// pngHeader is the start of a square image.
func pngHeader(side uint32) string {
	chunk := append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte("IHDR"), side), side), 8, 6, 0, 0, 0)
	return "\x89PNG\r\n\x1a\n\x00\x00\x00\x0d" + string(binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk)))
}
