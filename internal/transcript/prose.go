package transcript

import (
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/util"

	"kilogo/internal/markup"
)

// maxProse is the length above which a model's text is shown as it is. Some Markdown takes
// quadratic time to parse.
const maxProse = 32 << 10

// newProse returns a parser that knows no HTML, so that tags are text like any other.
func newProse() parser.Parser {
	return markup.NewParser(parser.WithBlockParsers(util.Prioritized(parser.NewSetextHeadingParser(), 100)))
}
