package remote

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"time"

	"kilogo/internal/api"
	"kilogo/internal/server/protocol"
)

const (
	maxSilence    = 35 * time.Second // three of the server's heartbeats
	maxEventBytes = 128 << 20

	firstPause, longestPause = 100 * time.Millisecond, 30 * time.Second
	// patientPause is the pause at which a turn is given up, about six seconds into an outage.
	patientPause = 5 * time.Second
)

// Subscribe implements api.Engine.
func (c *Client) Subscribe(listen func(api.Event)) (cancel func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listeners = append(c.listeners, &listen)
	return func() {
		c.delivering.Lock()
		defer c.delivering.Unlock()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.listeners = slices.DeleteFunc(c.listeners, func(each *func(api.Event)) bool { return each == &listen })
	}
}

func (c *Client) deliver(event api.Event) {
	c.delivering.Lock()
	defer c.delivering.Unlock()
	c.mu.Lock()
	listeners := slices.Clone(c.listeners)
	c.mu.Unlock()
	for _, listen := range listeners {
		(*listen)(event)
	}
}

func (c *Client) warn(text string) {
	c.deliver(api.Event{Notice: &api.Notice{Warning: true, Text: text}})
}

// report shows the failure of a method that cannot return one, and may have been called by a listener.
func (c *Client) report(err error) {
	if err != nil {
		go c.warn(err.Error())
	}
}

// startFollowing returns once events flow. From then on, a lost connection is made again.
func (c *Client) startFollowing() error {
	started := make(chan error, 1)
	go func() {
		place, pause, lost := "", firstPause, false
		for {
			err := c.follow(&place, func(name string) {
				switch {
				case name == protocol.Connected && place == "":
					started <- nil
				case name == protocol.Connected: // no proof yet: a server may greet and hang up
				case lost:
					c.deliver(api.Event{Notice: &api.Notice{Text: "The server is back."}})
					fallthrough
				default:
					pause, lost = firstPause, false
				}
			})
			if place == "" {
				started <- err
				return
			}
			if pause >= patientPause {
				if c.abandonTurns(err); !lost {
					lost = true
					c.warn("the connection is lost, and is being tried again: " + err.Error())
				}
			}
			select {
			case <-c.life.Done():
				c.abandonTurns(context.Canceled)
				return
			case <-time.After(pause):
				pause = min(2*pause, longestPause)
			}
		}
	}()
	return <-started
}

// follow reads one connection's events, from after place, which it advances.
func (c *Client) follow(place *string, heard func(name string)) error {
	ctx, hangUp := context.WithCancel(c.life)
	defer hangUp()
	silence := time.AfterFunc(maxSilence, hangUp)
	defer silence.Stop()
	response, err := c.send(ctx, http.MethodGet, "/global/event", url.Values{"after": {*place}}, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	types, lines := protocol.Properties(), bufio.NewScanner(response.Body)
	for lines.Buffer(nil, maxEventBytes); lines.Scan(); silence.Reset(maxSilence) {
		silence.Stop() // a listener may wait for a person
		data, isData := bytes.CutPrefix(lines.Bytes(), []byte("data: "))
		if !isData {
			continue
		}
		var raw json.RawMessage
		event := protocol.GlobalEvent{Payload: protocol.Event{Properties: &raw}}
		if err := json.Unmarshal(data, &event); err != nil {
			return fmt.Errorf("the events of %s broke off: %w", c.URL, err)
		}
		heard(event.Payload.Type)
		if *place = event.Payload.ID; types[event.Payload.Type] == nil {
			continue // a later server's
		}
		properties := reflect.New(types[event.Payload.Type])
		if err := json.Unmarshal(raw, properties.Interface()); err != nil {
			c.warn(fmt.Sprintf("cannot read the server's event %s: %v", event.Payload.Type, err))
			continue
		}
		c.handle(event.Directory, event.Payload.Type, properties.Elem().Interface())
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("%s sent an event of over %d MiB, so it may be no kilogo server", c.URL, maxEventBytes>>20)
	}
	return errors.Join(fmt.Errorf("the server at %s hung up", c.URL), lines.Err())
}

func (c *Client) handle(directory, name string, properties any) {
	switch name {
	case protocol.Gap:
		c.abandonTurns(errors.New("some of the server's events were missed"))
		c.warn("some of the server's events were missed; open the session again to see all of it")
	case protocol.TurnProgressed:
		c.progress(properties.(protocol.TokenEvent))
	default:
		if event, ok := protocol.Record(name, properties); ok && c.concerns(directory, event) {
			c.deliver(event)
		}
	}
}

// concerns reports whether an event is news of this client's sessions.
func (c *Client) concerns(directory string, event api.Event) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	ours := func(id string) bool { return c.children[id] || c.opened[id] && (!c.Unattended || c.driving(id)) }
	switch {
	case event.SessionID == "":
		return directory == "" || directory == c.folder
	case !ours(event.SessionID) && !ours(event.ParentID):
		return false
	case event.Status != nil && !event.Status.Busy:
		delete(c.children, event.SessionID)
	case event.Settled != nil:
		delete(c.shown, event.Settled.ID)
	case event.ParentID != "":
		c.children[event.SessionID] = true
	}
	// What waited when a session was opened may come both from the stream and from Open.
	var request string
	if event.Approval != nil {
		request = event.Approval.ID
	} else if event.Question != nil {
		request = event.Question.ID
	}
	if request == "" {
		return true
	}
	repeated := c.shown[request]
	c.shown[request] = true
	return !repeated
}
