package acp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	protocol "github.com/coder/acp-go-sdk"

	"kilogo/internal/api"
)

const (
	modeSetting  protocol.SessionConfigId = "mode"
	modelSetting protocol.SessionConfigId = "model"
)

// session is one conversation with the editor.
type session struct {
	id      protocol.SessionId
	editor  *protocol.AgentSideConnection
	bench   Bench
	project api.Project
	models  []api.Model
	feed    feed

	mu           sync.Mutex
	agent, model string
	modelChosen  bool                          // by the user, so that it outranks the agent's own
	asking       map[string]context.CancelFunc // by the id of an approval or question
	declined     bool                          // the user has said no in this turn
	introduced   bool
}

func openSession(ctx context.Context, editor *protocol.AgentSideConnection, bench Bench, target api.Target) (*session, error) {
	info, err := bench.Open(target)
	if err != nil {
		return nil, err
	}
	s := &session{id: protocol.SessionId(info.ID), editor: editor, bench: bench, asking: map[string]context.CancelFunc{}}
	if s.project, err = bench.Project(); err != nil {
		return nil, err
	}
	if s.models, err = bench.Models(ctx); err != nil {
		return nil, err
	}
	_, messages, err := bench.Messages(info.ID)
	s.agent, s.model = s.project.Agent, s.project.Model
	for _, message := range messages {
		s.follow(message.Info)
	}
	s.feed = feed{send: s.send, directory: s.project.Directory}
	bench.Subscribe(s.handle)
	return s, err
}

// follow takes the agent and model that a request went to, and reports whether the agent changed.
func (s *session) follow(info api.MessageInfo) bool {
	if info.Model == nil || info.Model.ModelID == "" {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := s.agent != info.Agent
	s.agent, s.model = info.Agent, info.Model.ProviderID+"/"+info.Model.ModelID
	return changed
}

// send drops an update for an editor that has hung up, which Serve notices by itself.
func (s *session) send(update protocol.SessionUpdate) {
	_ = s.editor.SessionUpdate(context.Background(), protocol.SessionNotification{SessionId: s.id, Update: update})
}

func (s *session) handle(event api.Event) {
	switch {
	case event.Approval != nil:
		go s.approve(s.await(event.Approval.ID), event.Approval)
	case event.Question != nil:
		go s.inquire(s.await(event.Question.ID), event.Question)
	case event.Settled != nil:
		s.settle(event.Settled.ID)
	case event.Notice != nil:
		s.feed.remark(event.Notice.Text)
	case event.SessionID != string(s.id):
		// A subagent's work shows as the call that started it.
	case event.Session != nil:
		s.send(protocol.SessionUpdate{SessionInfoUpdate: &protocol.SessionSessionInfoUpdate{Title: protocol.PatchSet(event.Session.Title)}})
	case event.Message != nil:
		s.note(*event.Message)
		s.feed.show(event)
	default:
		s.feed.show(event)
	}
}

func (s *session) note(info api.MessageInfo) {
	if s.follow(info) {
		s.send(protocol.SessionUpdate{CurrentModeUpdate: &protocol.SessionCurrentModeUpdate{CurrentModeId: protocol.SessionModeId(info.Agent)}})
	}
	i := slices.IndexFunc(s.models, func(model api.Model) bool { return model.Ref == info.ProviderID+"/"+info.ModelID })
	if i >= 0 && s.models[i].Context > 0 && info.Tokens != nil && info.Tokens.Total > 0 && !info.Summary {
		s.send(protocol.SessionUpdate{UsageUpdate: &protocol.SessionUsageUpdate{Used: int64(info.Tokens.Total), Size: int64(s.models[i].Context)}})
	}
}

// introduce sends what an editor can take only once it knows the session's id.
func (s *session) introduce() {
	s.mu.Lock()
	done := s.introduced
	s.introduced = true
	s.mu.Unlock()
	if done {
		return
	}
	var commands []protocol.AvailableCommand
	for _, command := range s.project.Commands {
		commands = append(commands, protocol.AvailableCommand{Name: command.Name, Description: command.Description})
	}
	s.send(protocol.SessionUpdate{AvailableCommandsUpdate: &protocol.SessionAvailableCommandsUpdate{AvailableCommands: commands}})
}

func (s *session) replay() error {
	_, messages, err := s.bench.Messages(string(s.id))
	for _, message := range messages {
		s.feed.replay(message)
	}
	s.introduce()
	return err
}

func (s *session) prompt(ctx context.Context, blocks []protocol.ContentBlock) (protocol.StopReason, error) {
	request, err := promptOf(blocks)
	if err != nil {
		return "", invalid(err)
	}
	s.introduce()
	s.mu.Lock()
	request.Agent, s.declined = s.agent, false
	if s.modelChosen {
		request.Model = s.model
	}
	warnings := s.project.Warnings
	s.project.Warnings = nil
	s.mu.Unlock()
	for _, warning := range warnings {
		s.feed.remark(warning)
	}
	if err = s.bench.Prompt(ctx, string(s.id), request); err == nil {
		return protocol.StopReasonEndTurn, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch name := api.AsError(err).Name; {
	case name == api.AbortedError || ctx.Err() != nil:
		return protocol.StopReasonCancelled, nil
	case name == api.LengthError:
		return protocol.StopReasonMaxTokens, nil
	case s.declined && name == api.UnknownError:
		s.feed.remark(err.Error())
		return protocol.StopReasonEndTurn, nil
	}
	return "", failed(err)
}

func (s *session) agents() []api.Agent {
	return slices.DeleteFunc(slices.Clone(s.project.Agents), func(agent api.Agent) bool { return agent.Hidden || agent.Mode == "subagent" })
}

func (s *session) modes() *protocol.SessionModeState {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := &protocol.SessionModeState{CurrentModeId: protocol.SessionModeId(s.agent)}
	for _, agent := range s.agents() {
		state.AvailableModes = append(state.AvailableModes, protocol.SessionMode{Id: protocol.SessionModeId(agent.Name), Name: agent.Name, Description: &agent.Description})
	}
	return state
}

func (s *session) settings() []protocol.SessionConfigOption {
	s.mu.Lock()
	defer s.mu.Unlock()
	var agents, models protocol.SessionConfigSelectOptionsUngrouped
	for _, agent := range s.agents() {
		agents = append(agents, protocol.SessionConfigSelectOption{Value: protocol.SessionConfigValueId(agent.Name), Name: agent.Name, Description: &agent.Description})
	}
	if !s.knowsModel(s.model) {
		models = append(models, protocol.SessionConfigSelectOption{Value: protocol.SessionConfigValueId(s.model), Name: cmp.Or(s.model, "Default")})
	}
	for _, model := range s.models {
		models = append(models, protocol.SessionConfigSelectOption{Value: protocol.SessionConfigValueId(model.Ref), Name: model.Ref})
	}
	return []protocol.SessionConfigOption{
		selection(modeSetting, "Agent", protocol.SessionConfigOptionCategoryMode, s.agent, agents),
		selection(modelSetting, "Model", protocol.SessionConfigOptionCategoryModel, s.model, models),
	}
}

func selection(id protocol.SessionConfigId, name string, category protocol.SessionConfigOptionCategory, current string, values protocol.SessionConfigSelectOptionsUngrouped) protocol.SessionConfigOption {
	option := protocol.NewSessionConfigOptionSelect(protocol.SessionConfigValueId(current), protocol.SessionConfigSelectOptions{Ungrouped: &values})
	option.Select.Id, option.Select.Name, option.Select.Category = id, name, &category
	return option
}

func (s *session) knowsModel(ref string) bool {
	return slices.ContainsFunc(s.models, func(model api.Model) bool { return model.Ref == ref })
}

func (s *session) choose(setting protocol.SessionConfigId, value string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case setting == modeSetting && slices.ContainsFunc(s.agents(), func(agent api.Agent) bool { return agent.Name == value }):
		s.agent = value
	case setting == modelSetting && (s.knowsModel(value) || value == s.model):
		s.model, s.modelChosen = value, true
	default:
		return invalid(fmt.Errorf("%q is not on offer for %q", value, setting))
	}
	return nil
}
