package document

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// numberFormat is as much of a cell's format as changes what its number means. Rounding, separators
// and currency signs are left out, so that no digit is lost.
type numberFormat struct {
	date, time, duration, percent bool
	digits                        int // of a code with leading zeros
}

// builtInFormat returns a code of the same kind as the one that id stands for in every file.
func builtInFormat(id int) string {
	switch {
	case id == 9, id == 10:
		return "%"
	case id == 46:
		return "[h]"
	case id >= 18 && id <= 21, id == 32, id == 33, id == 45, id == 47:
		return "h"
	case id == 22:
		return "d h"
	case id >= 14 && id <= 17, id >= 27 && id <= 36, id >= 50 && id <= 58: // the last two are East Asian
		return "d"
	}
	return ""
}

func parseFormat(code string) (f numberFormat) {
	const longestCode = 30
	if len(code) > 1 && len(code) <= longestCode && strings.Trim(code, "0") == "" {
		return numberFormat{digits: len(code)}
	}
	code, month := strings.ToLower(code), false
	for code != "" && code[0] != ';' {
		letter, inside := code[0], ""
		switch code = code[1:]; letter {
		case '"':
			_, code, _ = strings.Cut(code, `"`)
		case '\\', '_', '*':
			code = code[min(1, len(code)):]
		case '[':
			inside, code, _ = strings.Cut(code, "]")
			f.duration = f.duration || inside != "" && strings.Trim(inside, "hms") == ""
		case 'y', 'd':
			f.date = true
		case 'h', 's':
			f.time = true
		case 'm':
			month = true
		case '%':
			f.percent = true
		}
	}
	f.date = f.date || month && !f.time
	return f
}

func (f numberFormat) show(stored string, from1904 bool) string {
	const afterYear9999, secondsADay = 2958466, 24 * 60 * 60
	value, err := strconv.ParseFloat(strings.TrimSpace(stored), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return cellText(stored)
	}
	seconds := int64(math.Round(math.Min(math.Abs(value), afterYear9999) * secondsADay))
	switch isTime := math.Abs(value) < afterYear9999; {
	case isTime && (f.duration || f.time && !f.date && value >= 0 && value < 1):
		return fmt.Sprintf("%s%02d:%02d:%02d", map[bool]string{true: "-"}[value < 0], seconds/3600, seconds/60%60, seconds%60)
	case isTime && (f.date || f.time):
		start := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
		if from1904 {
			start = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
		} else if value >= 1 && value < 60 { // Excel counts a 29 February 1900
			start = start.AddDate(0, 0, 1)
		}
		moment := time.Unix(start.Unix()+int64(math.Copysign(float64(seconds), value)), 0).UTC()
		if !f.time && seconds%secondsADay == 0 {
			return moment.Format(time.DateOnly)
		}
		return moment.Format(time.DateTime)
	case f.percent:
		return decimal(value*100) + "%"
	case f.digits > 0 && value >= 0 && value == math.Trunc(value):
		return fmt.Sprintf("%0*.0f", f.digits, value)
	case !strings.ContainsAny(stored, ".eE"):
		return stored // a long whole number keeps all its digits
	}
	return decimal(value)
}

// decimal gives the 15 digits that a spreadsheet shows, so that 0.1+0.2 is 0.3.
func decimal(value float64) string { return strconv.FormatFloat(value, 'g', 15, 64) }
