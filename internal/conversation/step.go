package conversation

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/llm"
	"kilogo/internal/tool"
)

// Providers refuse an empty result.
const noOutput = "(no output)"

// step is an assistant message in the making.
type step struct {
	api.Message
	drafts []draft
	calls  []int // where in Parts each call is
}

func (t *Turn) newStep(model llm.Info) *step {
	info := t.heading(api.Assistant)
	info.ParentID, info.Mode, info.Path = t.request.ID, t.Agent, &t.Path
	info.ProviderID, info.ModelID = model.Provider, model.ID
	info.Cost, info.Tokens = new(0.0), &api.Tokens{}
	info.ClearedBefore = t.clearedBefore
	return &step{Message: api.Message{Info: info}}
}

func (s *step) add(part api.Part) api.Part {
	s.Parts = append(s.Parts, owned(part, s.Info))
	return s.Parts[len(s.Parts)-1]
}

func (t *Turn) beginStep() {
	t.step = t.newStep(t.Info)
	t.announce(t.step.Info)
	t.publish(t.step.add(api.Part{Type: api.StepStartPart}))
}

// Perform adds a step with a call that the user made. Record takes its outcome.
func (t *Turn) Perform(call llm.Block) error {
	t.beginStep()
	// As another model's, the call needs no signature.
	message := &llm.Message{Role: llm.Assistant, Origin: "user/shell", Blocks: []llm.Block{call}}
	return t.accept(llm.Reply{Message: message, Finish: llm.Calls})
}

// charge adds a reply's usage to the step's.
func (s *step) charge(reply llm.Reply) {
	used, sum := reply.Usage, new(*s.Info.Tokens)
	sum.Total += used.Total()
	sum.Input += used.Input
	sum.Output += used.Output
	sum.Reasoning += used.Reasoning
	sum.Cache.Read += used.CacheRead
	sum.Cache.Write += used.CacheWrite
	s.Info.Tokens, s.Info.Cost = sum, new(*s.Info.Cost+reply.Cost)
	s.Info.Finish = string(reply.Finish)
	if provider, model, ok := strings.Cut(reply.Message.Origin, "/"); ok {
		s.Info.ProviderID, s.Info.ModelID = provider, model
	}
}

// Charge adds to the step's cost what one of its calls has spent. That call must be running alone.
func (t *Turn) Charge(dollars float64) { t.step.Info.Cost = new(*t.step.Info.Cost + dollars) }

// accept stores a reply before any of its calls runs, so that no kill can leave an effect whose
// cause the session does not know.
func (t *Turn) accept(reply llm.Reply) error {
	s := t.step
	s.charge(reply)
	for _, block := range reply.Message.Blocks {
		switch block.Kind {
		case llm.Text:
			s.addProse(api.Part{Type: api.TextPart, Text: block.Text, Opaque: block.Opaque})
		case llm.Reasoning:
			s.addProse(api.Part{Type: api.ReasoningPart, Text: block.Text, Opaque: block.Opaque})
		case llm.Call:
			s.calls = append(s.calls, len(s.Parts))
			state := &api.ToolState{Status: api.Running, Input: block.Args, Time: api.Span{Start: api.Now()}}
			s.add(api.Part{Type: api.ToolPart, CallID: block.CallID, Tool: block.Tool, State: state, Opaque: block.Opaque})
		}
	}
	t.dropDrafts()
	parts := slices.Clone(s.Parts)
	if len(s.calls) == 0 {
		return t.finish(parts, parts[1:])
	}
	err := t.log.Save(&s.Info, parts...)
	t.publish(parts[1:]...)
	return err
}

// Record stores the outcome of the last reply's call number index.
func (t *Turn) Record(index int, outcome tool.Outcome) error {
	s := t.step
	part := &s.Parts[s.calls[index]]
	state := &api.ToolState{
		Status: api.Failed, Input: part.State.Input,
		Time: api.Span{Start: outcome.Start.UnixMilli(), End: outcome.End.UnixMilli()},
	}
	if outcome.Err != nil {
		state.Error = outcome.Text
	} else {
		state.Status, state.Output, state.Title = api.Completed, cmp.Or(outcome.Text, noOutput), cmp.Or(outcome.Title, part.Tool)
		if state.Metadata = outcome.Metadata; state.Metadata == nil {
			state.Metadata = map[string]any{}
		}
		for _, image := range outcome.Images {
			state.Attachments = append(state.Attachments, owned(ImagePart("", image), s.Info))
		}
	}
	part.State = state
	if index == len(s.calls)-1 {
		return t.finish([]api.Part{*part}, []api.Part{*part})
	}
	err := t.log.Save(nil, *part)
	t.publish(*part)
	if err != nil {
		// The step ends here. The next turn must know of its calls, as a resumed session would.
		t.absorb(s.Message)
	}
	return err
}

// finish closes the step, with the parts that are yet to be stored and to be shown. They are shown
// even if storing fails, so that a full disk does not also cost the user the answer.
func (t *Turn) finish(unsaved, unshown []api.Part) error {
	s := t.step
	s.Info.Time.Completed = api.Now()
	last := s.add(api.Part{Type: api.StepFinishPart, Reason: s.Info.Finish, Cost: s.Info.Cost, Tokens: s.Info.Tokens})
	err := t.log.Save(&s.Info, append(slices.Clip(unsaved), last)...)
	t.publish(unshown...)
	t.publish(last)
	t.announce(s.Info)
	t.absorb(s.Message)
	return err
}

// abandon stores a step that got no reply, and returns cause. Text that the user read before
// interrupting stays in the conversation, as their next message may refer to it.
func (t *Turn) abandon(cause *api.Error) error {
	s := t.step
	s.Info.Error, s.Info.Time.Completed = cause, api.Now()
	for _, each := range slices.Clone(s.drafts) {
		if cause.Name == api.AbortedError && each.kind == api.TextPart {
			t.publish(s.addProse(api.Part{Type: api.TextPart, Text: each.text.String()}))
		}
	}
	t.dropDrafts()
	t.announce(s.Info)
	t.absorb(s.Message)
	if err := t.log.Save(&s.Info, s.Parts...); err != nil {
		return errors.Join(errors.New(cause.Error()), err)
	}
	return cause
}

func (c *Conversation) announce(info api.MessageInfo) { c.emit(api.Event{Message: &info}) }

func (c *Conversation) publish(parts ...api.Part) {
	for _, part := range parts {
		c.emit(api.Event{Part: &part})
	}
}
