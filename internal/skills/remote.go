package skills

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"kilogo/internal/atomicfile"
	"kilogo/internal/config"
	"kilogo/internal/download"
	"kilogo/internal/rest"
)

const (
	maxRemoteFiles     = 1000
	maxRemoteFileBytes = 1 << 20
	parallelDownloads  = 8
)

func remoteFolder(cfg *config.Config, address string) string {
	dir, _ := download.New(cfg).Place(address + "#skills")
	return dir
}

// Refresh brings the copies of the skills at skills.urls up to date. It returns warnings for the user.
func Refresh(ctx context.Context, cfg *config.Config) (warnings []string) {
	for _, address := range cfg.Skills.URLs {
		client := download.New(cfg)
		if dir, fresh := client.Place(address + "#skills"); !fresh {
			if err := mirror(ctx, client, address, dir); err != nil {
				warnings = append(warnings, "skills.urls: "+err.Error())
			}
			_ = os.Chtimes(dir, time.Time{}, time.Now()) // with no copy, the next turn tries again
		}
	}
	return warnings
}

// mirror copies the skills that address lists in its index.json to dir.
func mirror(ctx context.Context, client *download.Client, address, dir string) error {
	ctx, cancel := rest.Within(ctx, 3*download.Patience)
	defer cancel()
	get := func(elements ...string) ([]byte, error) {
		source, err := url.JoinPath(address, elements...)
		if err != nil {
			return nil, errors.New("an address is not valid")
		}
		return client.Get(ctx, source, maxRemoteFileBytes)
	}
	data, err := get("index.json")
	if err != nil {
		return err
	}
	var index struct {
		Skills []struct {
			Name  string
			Files []string
		}
	}
	if err := json.Unmarshal(data, &index); err != nil {
		return fmt.Errorf("the index.json of %s is not valid: %w", download.Shown(address), err)
	}
	var names [][2]string
	listed := map[string]bool{}
	for _, skill := range index.Skills {
		listed[skill.Name] = true
		for _, file := range skill.Files {
			if names = append(names, [2]string{skill.Name, file}); !plainName(skill.Name) || !filepath.IsLocal(file) || len(names) > maxRemoteFiles {
				return fmt.Errorf("%s lists a file outside its skill, or more than %d files", download.Shown(address), maxRemoteFiles)
			}
		}
	}
	var group errgroup.Group
	group.SetLimit(parallelDownloads)
	for _, name := range names {
		group.Go(func() error {
			data, err := get(name[:]...)
			if err != nil {
				return err
			}
			return atomicfile.Write(filepath.Join(dir, name[0], name[1]), data)
		})
	}
	err = group.Wait()
	for _, name := range config.List(dir).Names() {
		if !listed[name] {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
		}
	}
	return err
}

// plainName reports whether name can be that of a skill's folder.
func plainName(name string) bool {
	return filepath.IsLocal(name) && filepath.Base(name) == name && name[0] != '.'
}
