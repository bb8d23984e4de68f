package config

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"path/filepath"

	"kilogo/internal/atomicfile"
	"kilogo/internal/config/jsonc"
)

// SetStowed is Set for a value that may hold credentials. Each text that may be one goes to a file of
// its own in the data folder, and the configuration gets a {file:} reference to that.
func SetStowed(dirs Dirs, keys []string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	n, err := jsonc.Parse("the value", data, nil)
	if err != nil {
		return err
	}
	n = mapText(n.Wrap(keys...), nil, func(text *jsonc.Node, at path, previous string) *jsonc.Node {
		if len(literalSecrets(text.Text, at, previous)) == 0 {
			return text
		}
		file := filepath.Join(dirs.Data, "secrets", rand.Text())
		err = errors.Join(err, atomicfile.Write(file, []byte(text.Text)))
		return textNode("{file:"+filepath.ToSlash(file)+"}", text.Pos)
	})
	if err != nil {
		return err
	}
	return setNode(dirs, keys, n.Get(keys...))
}
