package rig

import "encoding/json"

// JSON encodes a test's own value, for a script, a request or a file of settings.
func JSON(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}
