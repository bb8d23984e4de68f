package atomicfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Format is a kind of JSON file with a "version" field.
type Format struct {
	Version int    // the newest that can be read
	Loss    string // what follows if the user deletes a damaged file
}

// Read decodes the file at path into value. A missing file leaves value as it is.
func (f Format) Read(path string, value any) error {
	var stored struct{ Version int }
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err == nil {
		err = json.Unmarshal(data, &stored)
	}
	if stored.Version > f.Version {
		return fmt.Errorf("%s was written by a newer kilogo; upgrade to use it", path)
	} else if err == nil {
		err = json.Unmarshal(data, value)
	}
	if err != nil {
		return fmt.Errorf("cannot read %s: %w; without that file, %s", path, err, f.Loss)
	}
	return nil
}
