package agent

import (
	"fmt"
	"sync"
)

// Budget bounds a turn. Zero means no limit.
type Budget struct {
	MaxSteps int
	MaxCost  float64 // US dollars; the step that passes it is still carried out
	Parent   *Budget // a subagent also draws on its parent's

	mu    sync.Mutex
	steps int
	cost  float64
}

// LimitsCost reports whether b, or a budget that it draws on, has a limit in dollars.
func (b *Budget) LimitsCost() bool { return b != nil && (b.MaxCost > 0 || b.Parent.LimitsCost()) }

func (b *Budget) takeStep() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.MaxSteps > 0 && b.steps >= b.MaxSteps {
		return fmt.Errorf("stopped unfinished at the limit of %d steps; raise --max-steps, or go on with --continue", b.MaxSteps)
	}
	if b.MaxCost > 0 && b.cost >= b.MaxCost {
		return fmt.Errorf("stopped unfinished after spending $%.4g, with a limit of $%.4g; raise --max-cost, or go on with --continue", b.cost, b.MaxCost)
	}
	if b.steps++; b.Parent != nil {
		return b.Parent.takeStep()
	}
	return nil
}

// Spend counts dollars against the limit.
func (b *Budget) Spend(cost float64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cost += cost; b.Parent != nil {
		b.Parent.Spend(cost)
	}
}
