//go:build !cgo

package grammar

import "errors"

// Available says whether this build has tree-sitter.
const Available = false

// Definitions always fails in this build.
func Definitions(string, []byte) ([]Definition, error) {
	return nil, errors.New("this kilogo was built without cgo, and so without tree-sitter")
}
