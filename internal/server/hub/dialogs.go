package hub

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"kilogo/internal/api"
	"kilogo/internal/server/protocol"
)

const (
	signInPatience = 15 * time.Minute
	keptReviews    = 8
)

// signIn is a sign-in that spans two requests.
type signIn struct {
	cancel context.CancelFunc
	done   chan struct{}
	model  string
	err    error
}

// SignIn begins a provider's sign-in. It returns the page to visit, or the outcome if there is none.
func (f *Folder) SignIn(ctx context.Context, provider string, request protocol.SignIn) (protocol.SignInStep, error) {
	return f.Begin(ctx, "provider "+provider, func(ctx context.Context, visit func(address, code string)) (string, error) {
		model, err := f.Folder.SignIn(ctx, provider, request.Method, dialog{request.Key, visit})
		if err == nil {
			f.hub.Reconfigured()
		}
		return model, err
	})
}

type dialog struct {
	key   string
	visit func(address, code string)
}

func (d dialog) Secret(string) (string, error) { return d.key, nil }
func (d dialog) Visit(address, code string)    { d.visit(address, code) }

// Begin runs a sign-in in the background, in place of any earlier one of that name.
func (f *Folder) Begin(ctx context.Context, name string, run func(context.Context, func(address, code string)) (model string, err error)) (protocol.SignInStep, error) {
	h, visits := f.hub, make(chan protocol.SignInStep, 1)
	life, cancel := context.WithTimeoutCause(h.life, signInPatience, fmt.Errorf("the sign-in was not finished within %.0f minutes; begin it again", signInPatience.Minutes()))
	current := &signIn{cancel: cancel, done: make(chan struct{})}
	h.mu.Lock()
	earlier := f.signIns[name]
	f.signIns[name], f.users = current, f.users+1
	h.mu.Unlock()
	err := h.start(func() {
		defer f.Done()
		defer close(current.done)
		defer cancel()
		if earlier != nil {
			earlier.cancel()
			<-earlier.done // it may hold the port that this one needs
		}
		current.model, current.err = run(life, func(address, code string) {
			select {
			case visits <- protocol.SignInStep{URL: address, Code: code}:
			default:
			}
		})
	})
	if err != nil {
		return protocol.SignInStep{}, err
	}
	return f.awaitSignIn(ctx, name, current, visits)
}

// FinishSignIn waits for the outcome of SignIn.
func (f *Folder) FinishSignIn(ctx context.Context, provider string) (protocol.SignInStep, error) {
	return f.Finish(ctx, "provider "+provider)
}

// Finish waits for the outcome of Begin.
func (f *Folder) Finish(ctx context.Context, name string) (protocol.SignInStep, error) {
	f.hub.mu.Lock()
	current := f.signIns[name]
	f.hub.mu.Unlock()
	if current == nil {
		return protocol.SignInStep{}, api.Errorf(fs.ErrNotExist, "no sign-in to %.80s was begun", name)
	}
	return f.awaitSignIn(ctx, name, current, nil)
}

func (f *Folder) awaitSignIn(ctx context.Context, name string, current *signIn, visits <-chan protocol.SignInStep) (protocol.SignInStep, error) {
	select {
	case step := <-visits:
		return step, nil
	case <-ctx.Done():
		current.cancel()
		return protocol.SignInStep{}, ctx.Err()
	case <-current.done:
	}
	if len(visits) > 0 { // the client expects the page first, however soon the end has followed
		return <-visits, nil
	}
	f.hub.mu.Lock()
	defer f.hub.mu.Unlock()
	if f.signIns[name] == current {
		delete(f.signIns, name)
	}
	return protocol.SignInStep{Model: current.model}, current.err
}

// review is a project's configuration as a client was shown it.
type review struct {
	id string
	*api.TrustReview
}

// Review returns what the project's configuration would do if it were trusted.
func (f *Folder) Review() (protocol.Trust, error) {
	if err := f.Reload(); err != nil {
		return protocol.Trust{}, err
	}
	untrusted, err := f.Untrusted()
	if untrusted == nil {
		return protocol.Trust{}, err
	}
	f.hub.mu.Lock()
	defer f.hub.mu.Unlock()
	shown := review{rand.Text(), untrusted}
	f.reviews = append(f.reviews[max(len(f.reviews)-keptReviews, 0):], shown)
	return protocol.Trust{ID: shown.id, Files: shown.Files, Lines: shown.Lines}, nil
}

// Trust approves exactly what Review returned with id.
func (f *Folder) Trust(id string) error {
	f.hub.mu.Lock()
	reviews := slices.Clone(f.reviews)
	f.hub.mu.Unlock()
	i := slices.IndexFunc(reviews, func(each review) bool { return each.id == id })
	if i < 0 {
		return api.Errorf(fs.ErrNotExist, "that review is too old; look at the project's configuration again")
	}
	defer f.hub.Reconfigured()
	return reviews[i].Approve()
}
