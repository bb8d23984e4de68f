package acp

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	protocol "github.com/coder/acp-go-sdk"

	"kilogo/internal/api"
	"kilogo/internal/term"
)

// await returns a context that ends when the approval or question with id waits no longer.
func (s *session) await(id string) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asking[id] = cancel
	return ctx
}

func (s *session) settle(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.asking[id]; cancel != nil {
		cancel()
		delete(s.asking, id)
	}
}

// pick puts options to the user, and returns the id of the one chosen, or "".
func (s *session) pick(ctx context.Context, subject protocol.ToolCallUpdate, options []protocol.PermissionOption) string {
	response, err := s.editor.RequestPermission(ctx, protocol.RequestPermissionRequest{SessionId: s.id, ToolCall: subject, Options: options})
	if err != nil || response.Outcome.Selected == nil {
		return ""
	}
	return string(response.Outcome.Selected.OptionId)
}

func option(id string, kind protocol.PermissionOptionKind, name string) protocol.PermissionOption {
	return protocol.PermissionOption{OptionId: protocol.PermissionOptionId(id), Kind: kind, Name: term.Line(name)}
}

func (s *session) approve(ctx context.Context, approval *api.Approval) {
	call := s.feed.describe(approval.Tool, approval.Input)
	subject := protocol.ToolCallUpdate{
		ToolCallId: protocol.ToolCallId(cmp.Or(approval.CallID, approval.ID)), Title: protocol.PatchSet(term.Line(approval.Summary())),
		Kind: protocol.PatchSet(call.kind), Content: protocol.PatchSet(append(call.content, fenced("", approval.Reason))),
	}
	if approval.Input != nil {
		subject.RawInput = protocol.PatchSet(approval.Input)
	}
	options := []protocol.PermissionOption{option(string(api.Once), protocol.PermissionOptionKindAllowOnce, "Allow once")}
	if len(approval.Always) > 0 {
		options = append(options, option(string(api.Always), protocol.PermissionOptionKindAllowAlways, "Always allow "+strings.Join(approval.Always, "; ")))
	}
	options = append(options, option(string(api.Reject), protocol.PermissionOptionKindRejectOnce, "Reject"))
	answer := api.Answer(s.pick(ctx, subject, options))
	if answer != api.Once && answer != api.Always {
		answer = api.Reject
		s.decline()
	}
	s.bench.Answer(approval.ID, answer)
}

func (s *session) decline() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.declined = true
}

// inquire borrows the permission dialog, which every editor has. It takes no free text, so
// choosing none of the options ends the turn, and the user answers in their next message.
func (s *session) inquire(ctx context.Context, question *api.Question) {
	var answers [][]string
	for _, item := range question.Items {
		var options []protocol.PermissionOption
		for i, each := range item.Options {
			options = append(options, option(strconv.Itoa(i), protocol.PermissionOptionKindAllowOnce, each.Label))
		}
		options = append(options, option("none", protocol.PermissionOptionKindRejectOnce, "Answer in a message"))
		subject := protocol.ToolCallUpdate{ToolCallId: protocol.ToolCallId(question.ID), Title: protocol.PatchSet(term.Line(item.Question))}
		chosen, err := strconv.Atoi(s.pick(ctx, subject, options))
		if err != nil || chosen < 0 || chosen >= len(item.Options) {
			s.decline()
			answers = nil
			break
		}
		answers = append(answers, []string{item.Options[chosen].Label})
	}
	s.bench.Reply(question.ID, answers)
}
