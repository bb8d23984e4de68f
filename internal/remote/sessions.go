package remote

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"kilogo/internal/api"
	"kilogo/internal/server/protocol"
)

// turn is a prompt of this client's that the server has not finished.
type turn struct {
	sessionID string
	running   bool
	outcome   chan *api.Error
}

// Open implements api.Engine. Approvals and questions that wait in the session are announced again.
func (c *Client) Open(target api.Target) (api.Session, error) {
	info, err := ask[api.Session](c, http.MethodPost, "/kilogo/session", nil, target)
	if err != nil {
		return info, err
	}
	c.mu.Lock()
	c.opened[info.ID] = true
	c.mu.Unlock()
	if c.Unattended {
		return info, nil
	}
	snapshot, err := ask[protocol.Snapshot](c, http.MethodGet, at("/kilogo/session/%s", info.ID), url.Values{"limit": {"1"}}, nil)
	for _, request := range snapshot.Permissions {
		c.handle("", protocol.PermissionAsked, request)
	}
	for _, request := range snapshot.Questions {
		c.handle("", protocol.QuestionAsked, request)
	}
	return info, err
}

func (c *Client) openSessions() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.opened))
}

// Release implements api.Engine, except that it stops nothing: the session may have other clients.
func (c *Client) Release(sessionID string) error {
	c.mu.Lock()
	delete(c.opened, sessionID)
	c.mu.Unlock()
	return c.do(http.MethodPost, at("/kilogo/session/%s/leave", sessionID), nil)
}

// Prompt implements api.Engine. The outcome comes as an event, and so after all the turn's others,
// and in spite of a connection that drops meanwhile.
func (c *Client) Prompt(ctx context.Context, sessionID string, prompt api.Prompt) error {
	token, waiting := rand.Text(), &turn{sessionID: sessionID, outcome: make(chan *api.Error, 1)}
	c.mu.Lock()
	c.turns[token] = waiting
	c.mu.Unlock()
	if err := c.do(http.MethodPost, at("/kilogo/session/%s/turn", sessionID), protocol.Turn{Prompt: prompt, Token: token}); err != nil {
		c.progress(protocol.TokenEvent{Token: token, Done: true, Error: api.AsError(err)})
	}
	defer context.AfterFunc(ctx, func() {
		if _, err := ask[bool](c, http.MethodPost, at("/session/%s/abort", sessionID), url.Values{"token": {token}}, nil); err != nil {
			c.progress(protocol.TokenEvent{Token: token, Done: true, Error: api.AsError(fmt.Errorf("cannot stop the turn: %w", err))})
		}
	})()
	if failure := <-waiting.outcome; failure != nil {
		return failure
	}
	return nil
}

func (c *Client) progress(event protocol.TokenEvent) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if waiting := c.turns[event.Token]; waiting != nil && event.Done {
		delete(c.turns, event.Token)
		waiting.outcome <- event.Error
	} else if waiting != nil {
		waiting.running = true
	}
}

// driving needs c.mu.
func (c *Client) driving(sessionID string) bool {
	for _, each := range c.turns {
		if each.sessionID == sessionID && each.running {
			return true
		}
	}
	return false
}

func (c *Client) abandonTurns(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, each := range c.turns {
		each.outcome <- api.AsError(fmt.Errorf("%w; to see how the turn went, open session %s again", cause, each.sessionID))
	}
	clear(c.turns)
}

// Steer implements api.Engine.
func (c *Client) Steer(sessionID, text string) bool {
	taken, _ := ask[bool](c, http.MethodPost, at("/kilogo/session/%s/steer", sessionID), nil, protocol.Steering{Text: text})
	return taken // after a failure the caller prompts, and learns the cause
}

// Abort implements api.Engine.
func (c *Client) Abort(sessionID string) {
	c.report(c.do(http.MethodPost, at("/session/%s/abort", sessionID), nil))
}

// Answer implements api.Engine.
func (c *Client) Answer(approvalID string, answer api.Answer) {
	reply := protocol.PermissionReply{Reply: answer, Interactive: !c.Unattended}
	c.report(c.do(http.MethodPost, at("/permission/%s/reply", approvalID), reply))
}

// Reply implements api.Engine.
func (c *Client) Reply(questionID string, answers [][]string) {
	if answers == nil {
		c.report(c.do(http.MethodPost, at("/question/%s/reject", questionID), nil))
		return
	}
	c.report(c.do(http.MethodPost, at("/question/%s/reply", questionID), protocol.QuestionReply{Answers: answers}))
}

// Sessions implements api.Archive.
func (c *Client) Sessions(query api.SessionQuery) ([]api.Session, error) {
	return ask[[]api.Session](c, http.MethodGet, "/session", url.Values{
		"everywhere": {strconv.FormatBool(query.Everywhere)}, "parentID": {query.Parent},
		"search": {query.Search}, "limit": {strconv.Itoa(max(query.Limit, 0))},
	}, nil)
}

// Messages implements api.Archive.
func (c *Client) Messages(sessionID string) (info api.Session, messages []api.Message, err error) {
	snapshot, err := ask[protocol.Snapshot](c, http.MethodGet, at("/kilogo/session/%s", sessionID), nil, nil)
	for _, message := range snapshot.Messages {
		messages = append(messages, message.Record())
	}
	return snapshot.Info, messages, err
}

// Rename implements api.Archive.
func (c *Client) Rename(sessionID, title string) error {
	return c.do(http.MethodPatch, at("/session/%s", sessionID), map[string]string{"title": title})
}

// Delete implements api.Archive.
func (c *Client) Delete(sessionID string) error {
	return c.do(http.MethodDelete, at("/session/%s", sessionID), nil)
}

// Export returns a session as Markdown.
func (c *Client) Export(sessionID string) (string, error) {
	return ask[string](c, http.MethodGet, at("/kilogo/session/%s/export", sessionID), nil, nil)
}

// Turns implements api.Rewinder.
func (c *Client) Turns(sessionID string) ([]api.Turn, error) {
	return ask[[]api.Turn](c, http.MethodGet, at("/kilogo/session/%s/turn", sessionID), nil, nil)
}

// Diff implements api.Rewinder.
func (c *Client) Diff(sessionID, messageID string) ([]api.FileDiff, error) {
	return ask[[]api.FileDiff](c, http.MethodGet, at("/session/%s/diff", sessionID), url.Values{"messageID": {messageID}}, nil)
}

// Rewind implements api.Rewinder.
func (c *Client) Rewind(request api.Rewind) (api.Rewound, error) {
	return ask[api.Rewound](c, http.MethodPost, at("/kilogo/session/%s/rewind", request.SessionID), nil, request)
}

// Sandbox implements api.Sandboxes.
func (c *Client) Sandbox(sessionID string) (api.Sandbox, error) {
	return ask[api.Sandbox](c, http.MethodGet, at("/kilogo/session/%s/sandbox", sessionID), nil, nil)
}

// Grant implements api.Sandboxes.
func (c *Client) Grant(sessionID, kind, target string) error {
	return c.do(http.MethodPost, at("/kilogo/session/%s/sandbox/grant", sessionID), protocol.Grant{Kind: kind, Target: target})
}

// Forward implements api.Sandboxes. The URL is one on the server's machine.
func (c *Client) Forward(sessionID string, port int) (string, error) {
	return ask[string](c, http.MethodPost, at("/kilogo/session/%s/sandbox/forward", sessionID), nil, protocol.Forward{Port: port})
}
