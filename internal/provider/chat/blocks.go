package chat

import (
	"encoding/json"
	"strings"
)

// reasoningContent is a string, or from SAP's orchestration service a list of blocks.
type reasoningContent struct {
	text   string
	blocks []signedBlock
}

func (c *reasoningContent) UnmarshalJSON(raw []byte) error {
	if raw[0] == '[' {
		return json.Unmarshal(raw, &c.blocks)
	}
	return json.Unmarshal(raw, &c.text)
}

type signedBlock struct {
	Content   string `json:"content"`
	Signature string `json:"signature,omitempty"`
}

// signedBlocks joins streamed pieces, each of which continues the block at its place in the list.
type signedBlocks []struct {
	content   []byte
	signature string
}

// add returns the text of the pieces.
func (b *signedBlocks) add(pieces []signedBlock) string {
	if missing := len(pieces) - len(*b); missing > 0 {
		*b = append(*b, make(signedBlocks, missing)...)
	}
	var text strings.Builder
	for i, piece := range pieces {
		block := &(*b)[i]
		if block.content = append(block.content, piece.Content...); piece.Signature != "" {
			block.signature = piece.Signature
		}
		text.WriteString(piece.Content)
	}
	return text.String()
}

func (b signedBlocks) joined() (blocks []signedBlock) {
	for _, block := range b {
		blocks = append(blocks, signedBlock{string(block.content), block.signature})
	}
	return blocks
}
