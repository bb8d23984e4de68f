package tui

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/i18n"
	"kilogo/internal/tui/dialog"
)

// Account is the user's account at Kilo.
type Account struct {
	Report        string // as `kilogo profile` prints it
	Current       string // the name of the organization that pays
	Organizations []Organization
}

// Organization is one that can pay, or the user themselves.
type Organization struct{ ID, Name string }

func (a *app) withAccount(then func(Account)) {
	if a.options.Account == nil {
		a.log.Fail(errors.New(i18n.T("the account is the server's; run `kilogo profile` where that runs")))
		return
	}
	fetch(a, a.options.Account, then)
}

func (a *app) showAccount(string) {
	a.withAccount(func(account Account) { a.log.Note(strings.TrimSpace(account.Report)) })
}

func (a *app) pickOrganization(wanted string) {
	choose := func(organization string) {
		chore(a, i18n.T("Changing the account"), func() (string, error) { return a.options.SelectAccount(organization) }, func(name string) {
			a.log.Note(i18n.T("Using the account: {name}. /models lists what it offers.", "name", name))
			fetch(a, a.bench.Project, func(project api.Project) { a.project = project })
		})
	}
	if wanted != "" && a.options.SelectAccount != nil {
		choose(wanted)
		return
	}
	a.withAccount(func(account Account) {
		var items []dialog.Item
		current := 0
		for i, each := range account.Organizations {
			items = append(items, dialog.Item{Label: each.Name, Pick: func() { choose(each.ID) }})
			if each.Name == account.Current {
				current, items[i].Detail = i, i18n.T("current")
			}
		}
		a.dialog = (&dialog.List{Title: i18n.T("Who pays?")}).Fill(items, current)
	})
}

func (a *app) setCostAlert(amount string) {
	if amount == "" {
		a.dialog = &dialog.Input{Title: i18n.T("Tell me when the session has cost"), Hint: i18n.T("US dollars; 0 for never"), Accept: a.setCostAlert}
		return
	}
	limit, err := strconv.ParseFloat(strings.TrimPrefix(amount, "$"), 64)
	switch {
	case amount == "off" || err == nil && limit == 0:
		a.alertAt = 0
		a.log.Note(i18n.T("There is no cost alert now."))
	case err != nil || limit < 0 || math.IsNaN(limit) || math.IsInf(limit, 0):
		a.log.Fail(errors.New(i18n.T("write an amount in US dollars, such as /cost-alert 2.50, or /cost-alert off")))
	default:
		a.alertAt = limit
		a.log.Note(i18n.T("You will be told at {cost}. That stops nothing; the setting max_cost does.", "cost", dollars(limit)))
	}
}

func (a *app) watchCost() {
	if a.alertAt > 0 && a.log.Cost >= a.alertAt {
		a.log.Warn(i18n.T("This session has cost {cost}, and your alert was at {limit}.", "cost", dollars(a.log.Cost), "limit", dollars(a.alertAt)))
		a.alertAt = 0
		a.callUser(i18n.T("kilogo has reached your cost alert"))
	}
}
