package policy

import (
	"slices"
	"strings"
	"unicode"
)

// options names the options of a program that take a value.
type options struct {
	short    string // letters
	long     string // names, separated by spaces
	operands int    // that stand between the options and the command
}

type parsed struct {
	given map[string]word // by letter or long name
	rest  []word
}

// parse reads the leading options as getopt does.
func (o options) parse(args []word) parsed {
	given := map[string]word{}
	for len(args) > 0 && strings.HasPrefix(args[0].shape, "-") {
		arg := args[0]
		if args = args[1:]; arg.text == "--" {
			break
		}
		name, attached, valued := o.split(arg.text, given)
		switch {
		case attached != "":
			value := literal(attached)
			if !arg.known() {
				value.shape = hole
			}
			given[name] = value
		case valued && len(args) > 0:
			given[name], args = args[0], args[1:]
		}
	}
	return parsed{given: given, rest: args[min(o.operands, len(args)):]}
}

// split notes the flags in one argument, and returns the option in it that takes a value.
func (o options) split(arg string, given map[string]word) (name, attached string, valued bool) {
	if long, ok := strings.CutPrefix(arg, "--"); ok {
		long, attached, hasValue := strings.Cut(long, "=")
		for name := range strings.FieldsSeq(o.long) {
			if strings.HasPrefix(name, long) {
				return name, attached, !hasValue
			}
		}
		given[long] = literal(attached)
		return "", "", false
	}
	for i := 1; i < len(arg); i++ {
		if strings.IndexByte(o.short, arg[i]) >= 0 {
			return arg[i : i+1], arg[i+1:], true
		}
		given[arg[i:i+1]] = word{}
	}
	return "", "", false
}

func (p parsed) value(names ...string) (word, bool) {
	for _, name := range names {
		if value, ok := p.given[name]; ok {
			return value, true
		}
	}
	return word{}, false
}

// wrapperOptions describes the programs that run the rest of their arguments as a command.
func wrapperOptions(name string) (options, bool) {
	switch name {
	case "command", "builtin", "nohup", "setsid", "busybox", "toybox", "unbuffer", "caffeinate":
		return options{}, true
	case "--": // left over from the shell's own time
		return options{}, true
	case "exec":
		return options{short: "a"}, true
	case "env":
		return options{short: "uCSaP", long: "unset chdir split-string argv0"}, true
	case "sudo", "doas":
		return options{short: "ugCDhpRrTtUa", long: "user group close-from chdir host prompt chroot role command-timeout type other-user"}, true
	case "timeout", "gtimeout":
		return options{short: "sk", long: "signal kill-after", operands: 1}, true
	case "nice", "ionice":
		return options{short: "nc", long: "adjustment class classdata"}, true
	case "stdbuf":
		return options{short: "ioe", long: "input output error"}, true
	case "time":
		return options{short: "fo", long: "format output"}, true
	case "taskset", "chrt", "chroot":
		return options{long: "userspec groups", operands: 1}, true
	case "flock":
		return options{short: "wE", long: "timeout wait conflict-exit-code", operands: 1}, true
	case "strace", "ltrace":
		return options{short: "abeEIoOpPsSuUX", long: "output"}, true
	case "watch":
		return options{short: "nq", long: "interval equexit"}, true
	case "xargs":
		return options{short: "adEIJLnPs", long: "arg-file delimiter max-args max-procs max-chars process-slot-var"}, true
	}
	return options{}, false
}

// command notes cmd and all that it runs in turn. If it changes folder, it returns where to.
func (s *scanner) command(cmd command, input *word) (moved []string) {
	if len(cmd.words) == 0 || s.scanned > mostScanned {
		return nil
	}
	text := join(cmd.words, word.quoted)
	if s.scanned += len(text) + len(cmd.redirections); len(cmd.wrappers) >= deepestNesting {
		s.opaque(text)
		return nil
	}
	s.commands = append(s.commands, cmd)
	run := func(words []word) []string {
		return s.command(command{words: words, redirections: cmd.redirections, wrappers: append(slices.Clip(cmd.wrappers), text)}, input)
	}
	if cmd.words[0].assigns() {
		if i := slices.IndexFunc(cmd.words, func(w word) bool { return !w.assigns() }); i > 0 {
			return run(cmd.words[i:])
		}
		return nil
	}
	name, args := programName(cmd.words[0].text), cmd.words[1:]
	if o, ok := wrapperOptions(name); ok {
		p := o.parse(args)
		if slices.ContainsFunc(args[:len(args)-len(p.rest)], func(w word) bool { return w.splits }) {
			s.opaque(text)
		}
		return run(s.wrapped(name, p))
	}
	switch name {
	case "cd", "pushd", "popd":
		return s.changeFolder(name, options{}.parse(args).rest, args)
	case "rm", "rmdir", "cp", "mv", "ln", "mkdir", "touch", "chmod", "chown", "cat", "head", "tail", "tee":
		for _, arg := range args {
			if strings.HasPrefix(arg.text, "-") {
				continue
			}
			if s.use(permOutside, arg); name == "tee" {
				s.use(permEdit, arg)
			}
		}
	case "find":
		for _, words := range findCommands(args) {
			run(words)
		}
	default:
		s.interpreted(name, args, input, text)
	}
	return nil
}

// wrapped returns the command that a wrapper runs, unless that is a script, which it scans.
func (s *scanner) wrapped(name string, p parsed) []word {
	switch name {
	case "command":
		if _, looksUp := p.value("v", "V"); looksUp {
			return nil
		}
	case "env":
		if line, ok := p.value("S", "split-string"); ok {
			s.script(sentence(slices.Concat([]word{literal("env"), line}, p.rest)))
			return nil
		}
	case "watch":
		s.script(sentence(p.rest))
		return nil
	case "flock":
		if len(p.rest) > 1 && (p.rest[0].text == "-c" || p.rest[0].text == "--command") {
			s.script(p.rest[1])
			return nil
		}
	case "xargs":
		if mark, ok := p.value("I", "J", "i", "replace"); ok {
			return filledIn(p.rest, mark.text)
		}
		if len(p.rest) > 0 {
			return append(slices.Clip(p.rest), word{text: "...", source: "...", shape: hole, variable: true, splits: true})
		}
	}
	return p.rest
}

// sentence joins words as eval does.
func sentence(words []word) word {
	return word{text: join(words, word.value), shape: join(words, word.outline)}
}

// filledIn makes a hole of each mark, which is {} by default.
func filledIn(words []word, mark string) []word {
	if mark == "" {
		mark = "{}"
	}
	filled := slices.Clone(words)
	for i, w := range filled {
		if strings.Contains(w.shape, mark) {
			filled[i].shape, filled[i].variable = strings.ReplaceAll(w.shape, mark, hole), true
		}
	}
	return filled
}

func findCommands(args []word) (commands [][]word) {
	starts := func(w word) bool { return slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, w.text) }
	if !slices.ContainsFunc(args, starts) && slices.ContainsFunc(args, func(w word) bool { return w.text == ";" || w.text == "+" }) {
		if i := slices.IndexFunc(args, func(w word) bool { return w.variable }); i >= 0 {
			return [][]word{args[i:]} // a command ends here, and a variable hides where it starts
		}
	}
	for i := 0; i < len(args); i++ {
		if starts(args[i]) {
			start := i + 1
			for i < len(args) && args[i].text != ";" && (args[i].text != "+" || args[i-1].text != "{}") {
				i++
			}
			commands = append(commands, filledIn(args[start:i], ""))
		}
	}
	return commands
}

func (s *scanner) changeFolder(name string, operands, args []word) []string {
	target := literal("~")
	switch {
	case len(operands) > 0 && name != "popd":
		target = operands[0]
	case name != "cd" || len(args) > 0:
		return s.dirs // back to a folder that the line has been in
	}
	s.use(permOutside, target)
	target.variable = !target.known()
	return s.paths(target)
}

// interpreted scans the shell text that a command is given to run.
func (s *scanner) interpreted(name string, args []word, input *word, text string) {
	fromInput := func(file word) {
		switch {
		case file.known() && !strings.HasPrefix(file.text, "/dev/") && !strings.HasPrefix(file.text, "/proc/"):
		case file.variable && !strings.HasPrefix(file.source, "<("):
		case input != nil && !file.variable:
			s.script(*input)
		default:
			s.opaque(text)
		}
	}
	switch name {
	case "eval":
		s.script(sentence(options{}.parse(args).rest))
	case "trap":
		if rest := (options{}).parse(args).rest; len(rest) > 1 {
			s.script(rest[0])
		}
	case "alias":
		for _, arg := range args {
			if _, value, ok := strings.Cut(arg.text, "="); ok {
				s.script(word{text: value + ` "$@"`, shape: arg.shape})
			}
		}
	case "hash", "enable", "mapfile", "readarray":
		if _, runs := (options{}).parse(args).value("p", "f", "C"); runs {
			s.opaque(text)
		}
	case "source", ".":
		if len(args) > 0 {
			fromInput(args[0])
		}
	case "su", "runuser", "script":
		for i, arg := range args[:max(len(args)-1, 0)] {
			if arg.text == "--command" || strings.HasPrefix(arg.text, "-") && strings.HasSuffix(arg.text, "c") {
				s.script(args[i+1])
			}
		}
	case "sh", "bash", "dash", "ash", "ksh", "mksh", "zsh":
		p := options{short: "oO", long: "rcfile init-file"}.parse(forGetopt(args))
		_, inline := p.value("c")
		_, piped := p.value("s")
		_, runsNothing := p.value("version", "help")
		switch {
		case runsNothing:
		case inline && len(p.rest) > 0:
			s.script(p.rest[0])
		case piped || len(p.rest) == 0:
			fromInput(literal("/dev/stdin"))
		case p.rest[0].shape == hole:
			s.opaque(text) // it may be -c
		default:
			fromInput(p.rest[0])
		}
	}
}

// forGetopt respells a shell's options, which may start with + and whose -o takes the next argument
// wherever it stands: +oc becomes -c -o.
func forGetopt(args []word) []word {
	var respelled []word
	for _, arg := range args {
		letters := strings.TrimLeft(arg.text, "+-")
		isCluster := len(arg.text) == len(letters)+1 && strings.TrimFunc(letters, unicode.IsLetter) == ""
		if !isCluster {
			respelled = append(respelled, arg)
			continue
		}
		respelled = append(respelled, literal("-"+strings.NewReplacer("o", "", "O", "").Replace(letters)))
		if strings.ContainsAny(letters, "oO") {
			respelled = append(respelled, literal("-o"))
		}
	}
	return respelled
}
