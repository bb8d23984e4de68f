package scale

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// table holds the elapsed times at both sizes, in the order in which they were taken.
type table struct {
	rows, columns []string
	cells         map[[2]string]string
}

func (t *table) add(row, column string, usual, tenfold time.Duration) {
	if t.cells == nil {
		t.cells = map[[2]string]string{}
	}
	if !slices.Contains(t.rows, row) {
		t.rows = append(t.rows, row)
	}
	if !slices.Contains(t.columns, column) {
		t.columns = append(t.columns, column)
	}
	t.cells[[2]string{row, column}] = fmt.Sprintf("%.0f / %.0f", usual.Seconds()*1000, tenfold.Seconds()*1000)
}

func (t *table) markdown(subject string) string {
	if t.cells == nil {
		return ""
	}
	var out strings.Builder
	fmt.Fprintf(&out, "\n| %s, in ms at 1x / 10x | %s |\n|%s\n", subject, strings.Join(t.columns, " | "), strings.Repeat(" --- |", 1+len(t.columns)))
	for _, row := range t.rows {
		fmt.Fprintf(&out, "| %s |", row)
		for _, column := range t.columns {
			fmt.Fprintf(&out, " %s |", t.cells[[2]string{row, column}])
		}
		out.WriteByte('\n')
	}
	return out.String()
}
