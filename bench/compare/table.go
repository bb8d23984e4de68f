//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// row is one figure of one scenario.
type row struct {
	label, scenario, unit string
	of                    func(result) float64
}

func rows(steps int) []row {
	step := func(r result) float64 { return r.Step }
	firstStep := func(r result) float64 { return r.FirstStep }
	return []row{
		{"Launch to the first request", start, "ms", func(r result) float64 { return r.FirstRequest }},
		{"A step with a trivial command", shell, "ms", step},
		{"A step with a read or an edit", edit, "ms", step},
		{fmt.Sprintf("A command step at the end of %d, with 4 KB of output each", steps*longFactor), long, "ms", step},
		{"Peak resident memory of all processes, with commands", memory, "MiB", func(r result) float64 { return r.PeakMiB }},
		{"First request", start, "KB", func(r result) float64 { return r.FirstRequestKB }},
		{"Requests that do not extend the one before", shell, "", func(r result) float64 { return r.Breaks }},
		{"In a new repository of Go's `src` tree: a read or edit step", bigEdit, "ms", step},
		{"There, a command step", bigShell, "ms", step},
		{"There, launch to the first read done", bigEdit, "ms", firstStep},
		{"There, launch to the first command done", bigShell, "ms", firstStep},
		{"`true` in the sandbox, from launch to exit", confined, "ms", step},
	}
}

// table returns the medians in Markdown.
func (c *comparison) table() string {
	text := "| |"
	for _, e := range c.entrants {
		if text += " " + strings.TrimSpace(e.name+" "+e.version); !e.sandboxed {
			text += ", no sandbox"
		}
		text += " |"
	}
	text += "\n" + strings.Repeat("| --- ", len(c.entrants)+1) + "|\n"
	for _, row := range rows(c.steps) {
		if !slices.Contains(c.scenarios, row.scenario) {
			continue
		}
		text += "| " + row.label + " |"
		for _, e := range c.entrants {
			text += strings.TrimRight(" "+row.cell(e), " ") + " |"
		}
		text += "\n"
	}
	return text
}

func (r row) cell(e *entrant) string {
	if e.failed[probe] || e.failed[r.scenario] {
		return "FAILED"
	}
	var values []float64
	for _, each := range e.results[r.scenario] {
		values = append(values, r.of(each))
	}
	if len(values) == 0 {
		return ""
	}
	value, format := median(values), "%.0f %s"
	if r.unit == "KB" || r.unit == "ms" && value < 20 {
		format = "%.1f %s"
	}
	return message.NewPrinter(language.English).Sprintf(format, value, r.unit)
}
