package wire

import (
	"bytes"
	"slices"

	"kilogo/internal/llm"
)

// Cache keeps what a protocol encoded for the request before, and nothing older.
type Cache struct {
	system   string
	tools    []llm.ToolSpec
	preamble [][]byte

	messages []*llm.Message
	encoded  [][]byte
}

// Preamble returns the encoding of req's system prompt and tools, in as many pieces as encode makes.
func (c *Cache) Preamble(req llm.Request, encode func(llm.Request) [][]byte) [][]byte {
	same := func(a, b llm.ToolSpec) bool {
		return a.Name == b.Name && a.Doc == b.Doc && bytes.Equal(a.Schema, b.Schema)
	}
	if c.preamble == nil || c.system != req.System || !slices.EqualFunc(c.tools, req.Tools, same) {
		c.system, c.tools, c.preamble = req.System, slices.Clone(req.Tools), encode(req)
	}
	return c.preamble
}

// Messages returns the encoding of each message. It is valid until the next call. encode also gets
// the message before, which for results holds their calls; the first message gets an empty one.
func (c *Cache) Messages(messages []*llm.Message, encode func(m, before *llm.Message) []byte) [][]byte {
	kept := 0
	for kept < min(len(messages), len(c.messages)) && messages[kept] == c.messages[kept] {
		kept++
	}
	// After a compaction most of what follows the change is still wanted.
	type pair struct{ m, before *llm.Message }
	moved := map[pair][]byte{}
	for i := max(kept, 1); i < len(c.messages); i++ {
		moved[pair{c.messages[i], c.messages[i-1]}] = c.encoded[i]
	}
	clear(c.messages[kept:])
	clear(c.encoded[kept:])
	c.messages, c.encoded = append(c.messages[:kept], messages[kept:]...), c.encoded[:kept]
	for i := kept; i < len(messages); i++ {
		before := &llm.Message{}
		if i > 0 {
			before = messages[i-1]
		}
		encoded, ok := moved[pair{messages[i], before}]
		if !ok {
			encoded = encode(messages[i], before)
		}
		c.encoded = append(c.encoded, encoded)
	}
	return c.encoded
}

// CachePoints returns the indexes of the messages that get a cache marker: the last, and the one
// that was last in the request before, or -1. Claude looks only 20 blocks back from a marker, so
// without the second a reply with many calls would miss the cache.
func CachePoints(messages []*llm.Message) (last, previous int) {
	last = len(messages) - 1
	for i := last; i > 0; i-- {
		if messages[i].Role == llm.Assistant {
			return last, i - 1
		}
	}
	return last, -1
}
