package config

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"kilogo/internal/config/jsonc"
	"kilogo/internal/egress"
	"kilogo/internal/policy"
)

// maxItems bounds a list, and the references of all sources. Each may cost a look at the disk.
const maxItems = 10_000

// checker holds a source to the shape of the settings. Its messages name keys and never values.
type checker struct {
	warnings *warnings
	err      error // the first
}

// check returns tree less its unknown keys.
func check(tree *jsonc.Node, warnings *warnings) (*jsonc.Node, error) {
	c := checker{warnings: warnings}
	tree = c.value(settingsShape(), tree, nil)
	return tree, c.err
}

func (c *checker) fail(n *jsonc.Node, at path, problem string) {
	if c.err == nil {
		c.err = n.Pos.Errorf("%s %s", at, problem)
	}
}

func (c *checker) want(kind jsonc.Kind, n *jsonc.Node, at path) bool {
	if n.Kind != kind {
		c.fail(n, at, "must be "+kind.String()+", not "+n.Kind.String())
	}
	return n.Kind == kind
}

func (c *checker) value(s *shape, n *jsonc.Node, at path) *jsonc.Node {
	if !n.Given() || c.err != nil {
		return n
	}
	switch s.form {
	case anything:
	case text:
		if c.want(jsonc.String, n, at) {
			c.oneOf(s.enum, n, at)
		}
	case boolean:
		c.want(jsonc.Bool, n, at)
	case count, number:
		c.amount(s, n, at)
	case timeout:
		if !n.Is(jsonc.Bool) || n.Text != "false" {
			c.amount(s, n, at)
		}
	case rules:
		c.rules(n, at, 0)
	case list:
		if c.want(jsonc.Array, n, at) && c.few(n, at) {
			return n.Map(func(_ string, item *jsonc.Node) *jsonc.Node { return c.item(s.elem, item, at) })
		}
	case record, flagOrRecord:
		if (s.form == record || !n.Is(jsonc.Bool)) && c.want(jsonc.Object, n, at) && c.few(n, at) {
			return n.Map(func(key string, value *jsonc.Node) *jsonc.Node { return c.member(s, value, at.to(key)) })
		}
	}
	return n
}

func (c *checker) few(n *jsonc.Node, at path) bool {
	if n.Len() > maxItems {
		c.fail(n, at, "has more than "+strconv.Itoa(maxItems)+" entries; use fewer")
	}
	return n.Len() <= maxItems
}

func (c *checker) amount(s *shape, n *jsonc.Node, at path) {
	switch value := n.Float(); {
	case !c.want(jsonc.Number, n, at):
	case value < float64(s.least) || value > math.MaxInt32:
		c.fail(n, at, "must be from "+strconv.Itoa(s.least)+" to "+strconv.Itoa(math.MaxInt32))
	case s.form != number && value != math.Trunc(value):
		c.fail(n, at, "must be a whole number")
	}
}

func (c *checker) oneOf(enum []string, n *jsonc.Node, at path) {
	if enum == nil {
		return
	}
	if n.Text = strings.ToLower(strings.TrimSpace(n.Text)); !slices.Contains(enum, n.Text) {
		c.fail(n, at, "must be one of: "+strings.Join(enum, ", "))
	}
}

func (c *checker) item(s *shape, n *jsonc.Node, at path) *jsonc.Node {
	if !n.Given() {
		c.fail(n, at, "must not have null in its list")
	}
	n = c.value(s, n, at)
	setting := at
	if len(at) > 2 && at[0] == "mcp" {
		setting = at[2:] // a server's sandbox has the same lists
	}
	switch setting.String() {
	case "sandbox.allowed_hosts":
		if _, err := egress.ParseHost(n.Text); err != nil {
			c.fail(n, at, "has a bad entry: "+strings.Replace(strings.TrimPrefix(err.Error(), "host "), strconv.Quote(n.Text), "this one", 1))
		}
	case "sandbox.writable_paths", "sandbox.readable_paths", "experimental.sandbox_writable_paths":
		if strings.TrimSpace(n.Text) == "" {
			c.fail(n, at, "has an empty entry")
		}
	case "sandbox.env":
		if n.Text == "" || strings.Contains(n.Text, "=") {
			c.fail(n, at, "takes the names of variables, without values")
		}
	case "experimental.policies":
		if !n.Get("action").Given() || !n.Get("effect").Given() || !n.Get("resource").Given() {
			c.fail(n, at, "needs action, effect and resource in each entry")
		}
	}
	return n
}

func (c *checker) member(parent *shape, n *jsonc.Node, at path) *jsonc.Node {
	key := at[len(at)-1]
	if field := parent.fields[key]; field != nil {
		return c.value(field, n, at)
	}
	if parent.fields == nil || c.warnings.full() && parent.elem != nil {
		return c.value(parent.elem, n, at)
	}
	hint := ""
	if parent.strict || !c.warnings.full() {
		hint = didYouMean(key, parent)
	}
	switch {
	case parent.strict:
		c.fail(n, at, "is not a setting"+cmp.Or(hint, "; see kilogo config schema"))
	case parent.elem == nil:
		c.warnings.add(n.Pos, "%s is not a setting and is ignored%s", at, hint)
	default:
		if hint != "" {
			c.warnings.add(n.Pos, "%s is not a setting and is passed on as an option%s", at, hint)
		}
		return n
	}
	return nil
}

// permissionNames are Kilo's own. Any other name may be an MCP tool's or a wildcard.
const permissionNames = `read edit glob grep list bash task skill lsp webfetch websearch codesearch todowrite todoread
	question suggest semantic_search external_directory doom_loop agent_manager recall plan_enter plan_exit background_process sandbox_access browser user_browser mcp
	generate_image formatter`

// rules checks an action, or what depth levels down from `permission` may stand in its place.
func (c *checker) rules(n *jsonc.Node, at path, depth int) {
	const patternDepth = 2
	switch {
	case !n.Given():
	case n.Is(jsonc.String):
		c.oneOf([]string{"allow", "ask", "deny"}, n, at)
	case !n.Is(jsonc.Object) || depth == patternDepth:
		c.fail(n, at, "must be one of: allow, ask, deny")
	default:
		for key, value := range n.Members() {
			if depth == 0 {
				// People often repeat the rule of "edit" under "write", and it covers both.
				if key != "write" || value.String() != n.Get("edit").String() {
					c.permissionName(key, value, at.to(key))
				}
			} else if rule := (policy.Rule{Pattern: key}); rule.IsRegex() {
				c.regex(rule, value, at)
			} else if strings.ContainsFunc(key, func(r rune) bool { return r > unicode.MaxASCII && !unicode.IsPrint(r) }) {
				c.warnings.add(value.Pos, "%s has a no-break space or a character that cannot be seen, and matches only text that has it too", at.to(key))
			}
			c.rules(value, at.to(key), depth+1)
		}
	}
}

func (c *checker) regex(rule policy.Rule, n *jsonc.Node, at path) {
	if permission := at[len(at)-1]; permission != "read" && permission != "edit" {
		c.fail(n, at, "takes wildcards; only read and edit take regular expressions")
	} else if err := rule.CheckRegex(); err != nil {
		c.fail(n, at, "has a regular expression that is not valid: "+err.Error())
	}
}

// permissionName refuses a name that no tool can have: its rules would never hold.
func (c *checker) permissionName(name string, n *jsonc.Node, at path) {
	names := strings.Fields(permissionNames)
	if slices.Contains(names, name) || strings.ContainsAny(name, "*?") {
		return
	}
	near := nearest(name, names)
	switch strings.ToLower(name) {
	case "write", "patch", "apply_patch", "multiedit":
		near = "edit"
	case "shell", "command":
		near = "bash"
	}
	switch {
	case near != "":
		c.fail(n, at, "is not a permission; did you mean "+near+"?")
	case !strings.Contains(name, "_"):
		c.fail(n, at, "is not a permission; use SERVER_TOOL or one of: "+strings.Join(names, ", "))
	}
}
