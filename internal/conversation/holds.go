package conversation

import "strings"

// Holds reports whether the model has text before it. The results of the calls that are running are
// not counted yet; step stays the same until they are.
func (c *Conversation) Holds(text string) (held bool, step int) {
	for _, message := range c.window.Messages() {
		for _, block := range message.Blocks {
			held = held || strings.Contains(block.Text, text)
		}
	}
	return held, c.absorbed
}
