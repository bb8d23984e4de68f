package commands

import (
	"os/exec"
	"strings"
	"testing"
	"unicode/utf8"

	"kilogo/internal/config"
	"kilogo/internal/testenv"
)

func call(template, arguments string) *Call {
	return &Call{Info: Info{Name: "c", Command: config.Command{Template: template}}, Arguments: arguments}
}

func TestExpand(t *testing.T) {
	for _, each := range []struct{ template, arguments, piped, want string }{
		{"Fix.", "it", "log", "Fix.\n\nit\nlog"},
		{"<$1> <$2>", `"a b" c  d`, "", "<a b> <c d>"},
		{"<$1> <$2> <$3>", `it's 'so so'`, "", "<it's> <so so> <>"},
		{"<$1> <$2>", JoinArguments([]string{`say "x"`, "", "z"}), "", `<say "x"> < z>`},
		{"$ARGUMENTS", "$1 !`id`", "", "$1 !`id`"},
		{"A !`log $1` B", "main", "", "A ($1 log main) B"},
		{"Use `panic!` or `todo!`.", "", "", "Use `panic!` or `todo!`."},
	} {
		got, err := call(each.template, each.arguments).Expand(each.piped, func(line string) (string, error) { return "($1 " + line + ")", nil })
		if got != each.want || err != nil {
			t.Errorf("%q with %q gives %q, %v; want %q", each.template, each.arguments, got, err, each.want)
		}
	}
}

func TestParse(t *testing.T) {
	list := func() []Info { return List(&config.Config{}, nil) }
	for text, want := range map[string]string{"/Init\nbriefly": "init briefly", "/smol x": "compact x", "/usr/bin is full": "", "init": "", "/": ""} {
		found, err := Parse("", text, list)
		got := ""
		if found != nil {
			got = found.Name + " " + found.Arguments
		}
		if got != want || err != nil {
			t.Errorf("%q is %q, %v; want %q", text, got, err, want)
		}
	}
}

func FuzzAnArgumentStaysText(f *testing.F) {
	testenv.Program(f, "sh")
	empty := f.TempDir()
	for _, seed := range []string{"$(echo x)", "`echo x`", `'; echo x; '`, `"; echo x; "`, "a\nb", `\`, "*", "a b", "~"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if value = strings.TrimSpace(value); strings.Contains(value, "\x00") || !utf8.ValidString(value) {
			return
		}
		got, err := call("!`printf '<%s>' \"$ARGUMENTS\" '$ARGUMENTS'`", value).Expand("", func(line string) (string, error) {
			shell := exec.Command("sh", "-c", line)
			shell.Dir, shell.Env = empty, []string{"PATH=" + empty} // in case it does not
			output, err := shell.Output()
			return string(output), err
		})
		if want := strings.Repeat("<"+value+">", 2); got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}
