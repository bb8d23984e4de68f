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

type choice struct{ agent, model string }

// session is one conversation with the editor.
type session struct {
	id      protocol.SessionId
	editor  *protocol.AgentSideConnection
	bench   Bench
	project api.Project
	models  []api.Model
	feed    feed

	mu          sync.Mutex
	choice      // what the editor shows, for the next turn
	inTurn      choice
	modelChosen bool                          // by the user, so that it outranks the agent's own
	asking      map[string]context.CancelFunc // by the id of an approval or question
	declined    bool                          // the user has said no in this turn
	warned      bool
	offered     []api.Command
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
	s.choice, s.offered = choice{s.project.Agent, s.project.Model}, s.project.Commands
	s.inTurn = s.choice
	for _, message := range messages {
		s.follow(message.Info)
	}
	s.feed = feed{send: s.send, directory: s.project.Directory}
	bench.Subscribe(s.handle)
	return s, err
}

// follow takes over the agent and model where a request has moved the turn to others, and reports
// whether the editor now shows the wrong ones. What the user has chosen since the turn began stays.
func (s *session) follow(info api.MessageInfo) (moved bool) {
	if info.Model == nil || info.Model.ModelID == "" {
		return false
	}
	standing := info.Standing() // a command's own agent and model last for its turn only
	s.mu.Lock()
	defer s.mu.Unlock()
	shown := s.choice
	if standing.Agent != s.inTurn.agent {
		s.agent, s.inTurn.agent = standing.Agent, standing.Agent
	}
	if used := standing.Model; used != nil && used.ModelID != "" && s.model == s.inTurn.model {
		s.model = used.ProviderID + "/" + used.ModelID
		s.inTurn.model = s.model
	}
	return s.choice != shown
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
		s.send(protocol.SessionUpdate{CurrentModeUpdate: &protocol.SessionCurrentModeUpdate{CurrentModeId: s.modes().CurrentModeId}})
		// An editor that knows options shows them in place of the modes.
		s.send(protocol.SessionUpdate{ConfigOptionUpdate: &protocol.SessionConfigOptionUpdate{ConfigOptions: s.settings()}})
	}
	i := slices.IndexFunc(s.models, func(model api.Model) bool { return model.Ref == info.ProviderID+"/"+info.ModelID })
	if i >= 0 && s.models[i].Context > 0 && info.Tokens != nil && info.Tokens.Total > 0 && !info.Summary {
		s.send(protocol.SessionUpdate{UsageUpdate: &protocol.SessionUsageUpdate{Used: int64(info.Tokens.Total), Size: int64(s.models[i].Context)}})
	}
}

func (s *session) offer(commands []api.Command) {
	available := make([]protocol.AvailableCommand, len(commands))
	for i, command := range commands {
		available[i] = protocol.AvailableCommand{Name: command.Name, Description: command.Description}
		if command.Hint != "" {
			available[i].Input = &protocol.AvailableCommandInput{Unstructured: &protocol.UnstructuredCommandInput{Hint: command.Hint}}
		}
	}
	s.send(protocol.SessionUpdate{AvailableCommandsUpdate: &protocol.SessionAvailableCommandsUpdate{AvailableCommands: available}})
}

// offerAgain sends the commands if they have changed, as when an MCP server has brought its prompts.
func (s *session) offerAgain() {
	project, err := s.bench.Project()
	if err != nil {
		return // the next turn reports a broken configuration
	}
	s.mu.Lock()
	changed := !slices.Equal(s.offered, project.Commands)
	s.offered = project.Commands
	s.mu.Unlock()
	if changed {
		s.offer(project.Commands)
	}
}

func (s *session) replay() error {
	_, messages, err := s.bench.Messages(string(s.id))
	for _, message := range messages {
		s.feed.replay(message)
	}
	return err
}

func (s *session) prompt(ctx context.Context, blocks []protocol.ContentBlock) (protocol.StopReason, error) {
	request, err := promptOf(blocks)
	if err != nil {
		return "", invalid(err)
	}
	defer s.offerAgain()
	s.mu.Lock()
	request.Agent, s.inTurn, s.declined = s.agent, s.choice, false
	if !slices.ContainsFunc(s.agents(), func(agent api.Agent) bool { return agent.Name == s.agent }) {
		request.Agent = "" // it is the session's last, and to ask for one that is gone would be an error
	}
	if s.modelChosen {
		request.Model = s.model
	}
	var warnings []string
	if !s.warned {
		warnings, s.warned = s.project.Warnings, true
	}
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
