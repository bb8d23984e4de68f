package engine

import (
	"context"

	"kilogo/internal/tool"
)

// external is a turn's view of the tools of MCP servers.
type external struct {
	offered  []tool.Tool        // described in each request; the same from turn to turn
	all      func() []tool.Tool // what find_tools and call_tool reach at the moment
	overview string             // added to the description of find_tools
}

func (t *turn) externalTools(context.Context) external {
	return external{all: func() []tool.Tool { return nil }}
}
