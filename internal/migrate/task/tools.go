package task

import (
	"encoding/json"
	"strings"

	"kilogo/internal/session"
)

// toolNames are the tags that make a call in Kilo 5's XML protocol.
const toolNames = `read_file list_files list_code_definition_names search_files codebase_search fetch_instructions
	write_to_file apply_diff insert_content edit_file fast_edit_file delete_file new_rule generate_image search_and_replace
	search_replace apply_patch execute_command browser_action use_mcp_tool access_mcp_resource ask_followup_question
	attempt_completion switch_mode new_task update_todo_list run_slash_command condense report_bug`

// splitCall finds the first call in XML. name is "" if text has none.
func splitCall(text string) (before, name string, input json.RawMessage, after string) {
	start, end := len(text), 0
	for candidate := range strings.FieldsSeq(toolNames) {
		at := strings.Index(text[:start], "<"+candidate+">")
		if at < 0 {
			continue
		}
		if length := strings.Index(text[at:], "</"+candidate+">"); length >= 0 {
			name, start, end = candidate, at, at+length
		}
	}
	if name == "" {
		return text, "", nil, ""
	}
	return text[:start], name, parameters(text[start+len(name)+2 : end]), text[end+len(name)+3:]
}

// parameters reads a call's elements. They are not real XML: a value is whatever stands between its tags.
func parameters(body string) json.RawMessage {
	input := session.Record{}
	for {
		_, rest, _ := strings.Cut(body, "<")
		name, rest, _ := strings.Cut(rest, ">")
		closing := "</" + name + ">"
		end := strings.Index(rest, closing)
		if name == "content" { // a file may hold the tag itself
			end = strings.LastIndex(rest, closing)
		}
		if name == "" || end < 0 {
			return input.JSON()
		}
		input.Set(name, strings.TrimPrefix(strings.TrimRight(rest[:end], "\r\n"), "\n"))
		body = rest[end+len(closing):]
	}
}

// speech returns what a call said to the user, if that is all it did.
func speech(name string, input json.RawMessage) (said string, speaks bool) {
	var fields session.Record
	_ = json.Unmarshal(input, &fields) // malformed arguments said nothing
	switch name {
	case "attempt_completion":
		return fields.Text("result"), true
	case "ask_followup_question":
		said = fields.Text("question") + "\n"
		for _, choice := range fields.Children("follow_up") {
			said += "\n- " + choice.Text("text")
		}
		for line := range strings.Lines(fields.Text("follow_up")) {
			if choice, _, found := between(line, ">", "</suggest>"); found {
				said += "\n- " + choice
			}
		}
		return said, true
	}
	return "", false
}

// modernize renames a call for which kilogo has an exact equal, since a model repeats what it sees in
// its history. Any other call stays as it was.
func modernize(name string, input json.RawMessage) (string, json.RawMessage) {
	var fields session.Record
	if json.Unmarshal(input, &fields) != nil || fields == nil {
		return name, json.RawMessage("{}")
	}
	if files := fields.Children("files"); len(files) == 1 && len(fields) == 1 {
		fields = files[0]
	} else if path, around, found := between(fields.Text("args"), "<path>", "</path>"); found && !strings.Contains(path, "<") &&
		strings.Join(strings.Fields(around), "") == "<file></file>" {
		fields = session.Record{}
		fields.Set("path", path)
	}
	edit := map[string]string{"": "edit", "file_path": "filePath", "old_string": "oldString", "new_string": "newString"}
	names := map[string]map[string]string{ // "" stands for the tool, and as a new name drops a parameter
		"execute_command": {"": "bash", "command": "command", "cwd": "workdir"},
		"read_file":       {"": "read", "path": "filePath"},
		"write_to_file":   {"": "write", "path": "filePath", "content": "content", "line_count": ""},
		"search_files":    {"": "grep", "path": "path", "regex": "pattern", "file_pattern": "include"},
		"edit_file":       edit, "search_replace": edit,
	}[name]
	renamed := session.Record{}
	for field, value := range fields {
		switch next, known := names[field]; {
		case string(value) == "null":
		case !known:
			return name, input
		case next != "":
			renamed[next] = value
		}
	}
	if names == nil {
		return name, input
	}
	return names[""], renamed.JSON()
}
