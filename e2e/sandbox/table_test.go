//go:build linux && e2e

package sandbox_test

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"kilogo/internal/sandbox"
	"kilogo/internal/testenv"
)

var update = flag.Bool("update", false, "write the tables into the manual")

const manual = "../../docs/sandbox.md"

var columns = []column{{sandbox.Full, false}, {sandbox.Full, true}, {sandbox.Reduced, false}, {sandbox.Reduced, true}}

// table is a heading, and rows of a name and a cell for each column.
type table struct {
	heading string
	rows    [][]string
}

// add fills a row, once t's parallel tests have run. A cell whose test skipped or failed stays empty.
func (tb *table) add(t *testing.T, name string, outcome func(*testing.T, column) string) {
	row := append([]string{name}, make([]string, len(columns))...)
	tb.rows = append(tb.rows, row)
	for i, c := range columns {
		t.Run(name+"/"+c.String(), func(t *testing.T) {
			testenv.Need(t, !c.root || os.Geteuid() == 0, "root")
			t.Parallel()
			row[i+1] = outcome(t, c)
		})
	}
}

func (tb *table) head() string {
	head := "| " + tb.heading
	for _, c := range columns {
		head += " | " + c.String()
	}
	return head + " |\n" + strings.Repeat("| --- ", len(columns)+1) + "|\n"
}

// TestTables runs every attempt and workflow in every column, and holds the manual to the results.
func TestTables(t *testing.T) {
	contained, working := table{heading: "A command tries to"}, table{heading: "Workflow"}
	shared := shareToolchains(t)
	t.Run("cells", func(t *testing.T) {
		for _, a := range attempts {
			contained.add(t, a.name, a.outcome)
		}
		for _, f := range workflows {
			working.add(t, f.name, func(t *testing.T, c column) string { return f.outcome(t, c, shared) })
		}
	})
	content, err := os.ReadFile(manual)
	if err != nil || t.Failed() {
		t.Fatal("the manual was not compared; reading it gave the error ", err)
	}
	text := string(content)
	for _, tb := range []table{contained, working} {
		before, rest, found := strings.Cut(text, tb.head())
		documented, after, _ := strings.Cut(rest, "\n\n")
		if !found {
			t.Fatalf("the manual has no table that starts\n%s", tb.head())
		}
		written := strings.Split(documented, "\n")
		var lines []string
		for i, row := range tb.rows {
			// What could not be run here stays as documented.
			if i < len(written) && strings.HasPrefix(written[i], "| "+row[0]+" | ") {
				for j, cell := range strings.Split(strings.Trim(written[i], "| "), " | ") {
					if row[j] == "" {
						row[j] = cell
					}
				}
			}
			if slices.Contains(row, "") {
				t.Fatalf("%q is not in the manual, and could not be run here in every column", row[0])
			}
			lines = append(lines, "| "+strings.Join(row, " | ")+" |")
		}
		if !*update && !slices.Equal(lines, written) {
			t.Errorf("the manual is out of date; run this test with -update to write\n%s", strings.Join(lines, "\n"))
		}
		text = before + tb.head() + strings.Join(lines, "\n") + "\n\n" + after
	}
	if *update {
		if err := os.WriteFile(manual, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
