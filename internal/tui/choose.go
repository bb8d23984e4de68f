package tui

import (
	"cmp"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/i18n"
	"kilogo/internal/tui/dialog"
)

func (a *app) primaryAgents() []api.Agent {
	return slices.DeleteFunc(slices.Clone(a.project.Agents), func(each api.Agent) bool { return each.Hidden || each.Mode == "subagent" })
}

func agentPosition(agents []api.Agent, name string) int {
	return slices.IndexFunc(agents, func(each api.Agent) bool { return each.Name == name })
}

func (a *app) setAgent(name string) {
	if a.choice.Agent = name; a.env.Plain {
		a.log.Note(i18n.T("The agent is now {name}.", "name", name))
	}
}

func (a *app) cycleAgent(step int) {
	if agents := a.primaryAgents(); len(agents) > 0 {
		a.setAgent(agents[(max(agentPosition(agents, a.agent())+step, -1)+len(agents))%len(agents)].Name)
	}
}

func (a *app) pickAgent(name string) {
	agents := a.primaryAgents()
	if agentPosition(agents, name) >= 0 {
		a.setAgent(name)
		return
	}
	var items []dialog.Item
	for _, each := range agents {
		items = append(items, dialog.Item{Label: each.Name, Detail: oneLine(each.Description), Pick: func() { a.setAgent(each.Name) }})
	}
	a.dialog = (&dialog.List{Title: i18n.T("Agent"), Search: true, Empty: i18n.T("All are disabled.")}).Fill(items, agentPosition(agents, a.agent()))
}

func (a *app) models() ([]api.Model, error) { return a.bench.Models(a.ctx) }

// pickModel takes a "provider/model" as it is, since not every provider lists all that it serves.
func (a *app) pickModel(wanted string) {
	if provider, model, _ := strings.Cut(wanted, "/"); provider != "" && model != "" {
		a.choice.Model, a.choice.Variant = wanted, ""
		a.log.Note(i18n.T("Using {model} for now.", "model", wanted))
		return
	}
	list := &dialog.List{Title: i18n.T("Model"), Search: true, Hint: i18n.T("enter chooses it, also for new sessions · esc closes")}
	fill(a, list, i18n.T("There are none. /connect adds a provider."), a.models, func(models []api.Model) (items []dialog.Item, chosen int) {
		current, _ := a.modelRef()
		for _, each := range models {
			if !strings.Contains(each.Ref, wanted) {
				continue
			}
			item := dialog.Item{Label: each.Ref, Pick: func() { a.setModel(each) }}
			if each.Context > 0 {
				item.Detail = i18n.T("{size} context", "size", shortCount(each.Context))
			}
			if each.Ref == current {
				chosen, item.Detail = len(items), strings.TrimPrefix(item.Detail+" · "+i18n.T("current"), " · ")
			}
			items = append(items, item)
		}
		return items, chosen
	})
}

func (a *app) setModel(model api.Model) {
	a.choice.Model, a.choice.Variant, a.model = model.Ref, "", model
	a.perform(func() error { return a.bench.Set([]string{"model"}, model.Ref) }, func() { a.log.Note(i18n.T("Using {model}.", "model", model.Ref)) })
}

// withVariants passes on the current model's variants, after "" for its default.
func (a *app) withVariants(use func(variants []string, current int, set func(string))) {
	ref, _ := a.modelRef()
	fetch(a, a.models, func(models []api.Model) {
		i := slices.IndexFunc(models, func(each api.Model) bool { return each.Ref == ref })
		if i < 0 || len(models[i].Variants) == 0 {
			a.log.Note(i18n.T("{model} has no known variants.", "model", cmp.Or(ref, i18n.T("The model"))))
			return
		}
		_, current := a.modelRef()
		variants := append([]string{""}, models[i].Variants...)
		use(variants, slices.Index(variants, current), func(variant string) { a.choice.Model, a.choice.Variant = ref, variant })
	})
}

func (a *app) cycleVariant() {
	a.withVariants(func(variants []string, current int, set func(string)) { set(variants[(current+1)%len(variants)]) })
}

func (a *app) pickVariant(string) {
	a.withVariants(func(variants []string, current int, set func(string)) {
		var items []dialog.Item
		for _, each := range variants {
			items = append(items, dialog.Item{Label: cmp.Or(each, i18n.T("default")), Pick: func() { set(each) }})
		}
		a.dialog = (&dialog.List{Title: i18n.T("Reasoning effort")}).Fill(items, current)
	})
}
