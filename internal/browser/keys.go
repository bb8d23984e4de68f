package browser

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The protocol's bits for modifiers.
const (
	alt = 1 << iota
	control
	meta
	shift
)

// keyEvent returns the event of pressing a chord down.
func keyEvent(chord string) (object, error) {
	unknown := fmt.Errorf("there is no key %.40q; give one character, or a name such as Enter, Tab, Escape, ArrowDown or Control+a", chord)
	bits := map[string]int{"alt": alt, "option": alt, "control": control, "ctrl": control, "meta": meta, "cmd": meta, "command": meta, "shift": shift}
	modifiers, key := 0, chord
	for {
		name, rest, _ := strings.Cut(key, "+")
		if name == "" || rest == "" {
			break
		}
		if bits[strings.ToLower(name)] == 0 {
			return nil, unknown
		}
		modifiers, key = modifiers|bits[strings.ToLower(name)], rest
	}
	var code, text string
	var number int
	switch name, named := namedKey(key); {
	case named != 0:
		key, code, number = name, name, named
		if text = map[string]string{"Enter": "\r", "Space": " "}[name]; name == "Space" {
			key = " "
		}
	case utf8.RuneCountInString(key) != 1:
		return nil, unknown
	default:
		upper := strings.ToUpper(key)
		if modifiers&shift != 0 {
			key = upper
		}
		if text = key; upper >= "A" && upper <= "Z" {
			code, number = "Key"+upper, int(upper[0])
		} else if key >= "0" && key <= "9" {
			code, number = "Digit"+key, int(key[0])
		}
	}
	event := object{"type": "rawKeyDown", "key": key, "code": code, "windowsVirtualKeyCode": number, "modifiers": modifiers}
	if text != "" && modifiers&^shift == 0 {
		event["type"], event["text"] = "keyDown", text
	}
	return event, nil
}

// usesClipboard reports whether a key's event would cut, copy or paste.
func usesClipboard(event object) bool {
	switch modifiers := event["modifiers"].(int); event["code"] {
	case "KeyX", "KeyC", "KeyV":
		return modifiers&(control|meta) != 0
	case "Insert", "Delete":
		return modifiers&(control|shift) != 0
	}
	return false
}

// namedKey returns the proper name of a key and its virtual key code, or 0.
func namedKey(name string) (string, int) {
	codes := map[string]int{
		"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "Space": 32, "PageUp": 33, "PageDown": 34, "End": 35, "Home": 36,
		"ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40, "Insert": 45, "Delete": 46,
	}
	for n := 1; n <= 12; n++ {
		codes["F"+strconv.Itoa(n)] = 111 + n
	}
	if usual, ok := map[string]string{"return": "Enter", "esc": "Escape", " ": "Space"}[strings.ToLower(name)]; ok {
		name = usual
	}
	for known, code := range codes {
		if strings.EqualFold(known, name) || strings.EqualFold(known, "Arrow"+name) {
			return known, code
		}
	}
	return "", 0
}
