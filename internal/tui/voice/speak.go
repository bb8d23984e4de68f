package voice

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"

	"kilogo/internal/programs"
)

// Speak reads a reply aloud, until it ends or ctx does. The text goes to the program's input, never
// into its arguments.
func (m Machine) Speak(ctx context.Context, markdown string) error {
	cmd, err := m.command(ctx, programs.Voice())
	if err != nil {
		return err
	}
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(cmd.Path)), ".exe")
	cmd.Args, cmd.Stdin = append(cmd.Args, arguments(name)...), strings.NewReader(spoken(markdown))
	output, err := cmd.CombinedOutput()
	if ctx.Err() == nil && err != nil {
		return fmt.Errorf("%s cannot speak (%w): %.200s", name, err, strings.TrimSpace(string(output)))
	}
	if ctx.Err() != nil && name == "spd-say" {
		// Its server would finish the paragraph.
		patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTime)
		defer cancel()
		if cmd, err = m.command(patience, programs.Voice(), "--stop"); err != nil {
			return err
		}
		return cmd.Run()
	}
	return nil
}

func arguments(program string) []string {
	switch program {
	case "say":
		return []string{"-f", "-"}
	case "spd-say":
		return []string{"--pipe-mode", "--wait"}
	case "powershell":
		return []string{"-NoProfile", "-NonInteractive", "-Command", "[Console]::InputEncoding = [Text.Encoding]::UTF8; " +
			"Add-Type -AssemblyName System.Speech; (New-Object System.Speech.Synthesis.SpeechSynthesizer).Speak([Console]::In.ReadToEnd())"}
	}
	return []string{"-b", "1", "--stdin"} // eSpeak; 1 is UTF-8
}

// spoken returns the prose of Markdown, a paragraph to a line: no code blocks, markup or addresses.
func spoken(markdown string) string {
	source := []byte(markdown)
	var prose strings.Builder
	root := parser.New(parser.WithExtensions(extension.NewGFMParser())).Parse(source)
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // it returns no error
		if _, isBlock := node.(ast.BlockNode); isBlock {
			prose.WriteByte('\n')
		} else if code, isCode := node.(*ast.CodeSpan); isCode && entering {
			prose.WriteString(code.Value.Value(source))
		} else if words, isText := node.(*ast.Text); isText && entering {
			if prose.WriteString(words.Value.Value(source)); words.SoftLineBreak() || words.HardLineBreak() {
				prose.WriteByte(' ')
			}
		}
		return ast.WalkContinue, nil
	})
	var out strings.Builder
	for line := range strings.Lines(prose.String()) {
		// Synthesizers take commands from the text: in [[ ]], after a control character, and after !-!.
		words := strings.FieldsFunc(line, func(r rune) bool { return r == '[' || r == ']' || unicode.IsControl(r) || unicode.IsSpace(r) })
		if line = strings.TrimLeft(strings.Join(words, " "), "! "); line != "" {
			out.WriteString(line + "\n\n") // eSpeak pauses only at an empty line
		}
	}
	return out.String()
}
