package engine

import (
	"context"

	"kilogo/internal/tool"
)

// projectTools returns the tools that exist because of the user's or the project's files.
func (t *turn) projectTools() []tool.Tool { return nil }

// decorate adds to tools what the user and the project want done around each call.
func (t *turn) decorate(tools []tool.Tool) []tool.Tool { return tools }

// beforeStop returns a reason for the model to go on, or "".
func (t *turn) beforeStop(context.Context) (complaint string, err error) { return "", nil }
