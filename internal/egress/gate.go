package egress

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// Answer is the user's reply to a question about a host.
type Answer int

// The answers. One download makes many connections and a refused client retries, so the first two
// stand for a short while.
const (
	Refuse Answer = iota
	Once
	Always
)

const (
	onceLasts     = 5 * time.Minute
	refusalLasts  = time.Minute
	mostQuestions = 16
)

// gate knows which hosts are granted, and asks about the others.
type gate struct {
	ask func(context.Context, Host) Answer

	mu        sync.Mutex
	granted   []Host
	recent    map[Host]recentAnswer
	questions map[Host]*question
}

type recentAnswer struct {
	allowed bool
	until   time.Time
}

// question is shared by all the connections that wait for one host.
type question struct {
	waiting  int
	settled  chan struct{}
	withdraw context.CancelFunc
}

// entryFor returns the entry that a user would write to grant target.
func entryFor(target Host) Host {
	if isWebPort(target.Port) && target.Name != Localhost {
		target.Port = 0
	}
	return target
}

func (g *gate) grant(hosts ...Host) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, host := range hosts {
		if !slices.Contains(g.granted, host) {
			g.granted = append(g.granted, host)
		}
		for entry, q := range g.questions {
			if host.Covers(entry) {
				g.settle(entry, q)
			}
		}
	}
}

func (g *gate) allows(target Host) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	allowed, _ := g.known(target)
	return allowed
}

// known returns what holds for target without asking. The caller has the lock.
func (g *gate) known(target Host) (allowed, answered bool) {
	if slices.ContainsFunc(g.granted, func(h Host) bool { return h.Covers(target) }) {
		return true, true
	}
	answer := g.recent[entryFor(target)]
	answered = time.Now().Before(answer.until)
	return answered && answer.allowed, answered
}

// admit returns why target may not be reached, or nothing if it may.
func (g *gate) admit(ctx context.Context, target Host) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	entry := entryFor(target)
	if _, answered := g.known(target); !answered && g.ask != nil && worthAsking(target) {
		if g.questions[entry] == nil && len(g.questions) >= mostQuestions {
			return "it is not granted, and too many other hosts are waiting for an answer"
		}
		g.await(ctx, entry)
	}
	switch allowed, answered := g.known(target); {
	case allowed:
		return ""
	case answered:
		return "the user declined it"
	}
	return "it is not a granted host"
}

// await gives up the lock until the question about entry is settled or ctx ends.
func (g *gate) await(ctx context.Context, entry Host) {
	q := g.questions[entry]
	if q == nil {
		asking, withdraw := context.WithCancel(context.Background())
		q = &question{settled: make(chan struct{}), withdraw: withdraw}
		g.questions[entry] = q
		go func() { g.record(entry, q, g.ask(asking, entry)) }()
	}
	q.waiting++
	g.mu.Unlock()
	select {
	case <-q.settled:
	case <-ctx.Done():
	}
	g.mu.Lock()
	if q.waiting--; q.waiting == 0 {
		g.settle(entry, q)
	}
}

func (g *gate) record(entry Host, q *question, answer Answer) {
	if answer == Always {
		g.grant(entry)
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(g.recent, func(_ Host, a recentAnswer) bool { return now.After(a.until) })
	switch {
	case answer == Once:
		g.recent[entry] = recentAnswer{allowed: true, until: now.Add(onceLasts)}
	case g.questions[entry] == q: // a withdrawn question was not declined
		g.recent[entry] = recentAnswer{until: now.Add(refusalLasts)}
	}
	g.settle(entry, q)
}

func (g *gate) settle(entry Host, q *question) {
	if g.questions[entry] == q {
		delete(g.questions, entry)
		q.withdraw()
		close(q.settled)
	}
}
