package skills

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/config"
)

// Order says which skills to install, and where.
type Order struct {
	Source  string
	Names   []string // needed if the source has several, unless All is set
	All     bool
	Project bool // in the project's .kilo folder, and not the user's
	Replace bool
}

// home returns the folder that skills are installed in.
func home(cfg *config.Config, project bool) (string, error) {
	if !project {
		return filepath.Join(cfg.Dirs.Config, "skills"), nil
	}
	dir := filepath.Join(cfg.Root, ".kilo", "skills")
	for _, each := range []string{filepath.Dir(dir), dir} {
		if info, err := os.Lstat(each); err == nil && !info.IsDir() {
			return "", fmt.Errorf("%s is a link or a file, and nothing is changed through it", each)
		}
	}
	return dir, nil
}

// Install adds skills, and returns them with warnings for the user. It checks all before it adds any.
func Install(ctx context.Context, cfg *config.Config, order Order) (added []Skill, warnings []string, err error) {
	dir, err := home(cfg, order.Project)
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err != nil {
		return nil, nil, err
	}
	// On the same file system a skill can appear in one step, and searches pass over such a name.
	scratch, err := os.MkdirTemp(dir, ".add-")
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	unpacked := filepath.Join(scratch, "skill")
	found, warnings, err := unpack(ctx, cfg, order, unpacked)
	if err != nil {
		return nil, warnings, err
	}
	for _, skill := range found {
		if _, err := os.Lstat(filepath.Join(dir, skill.Name)); err == nil && !order.Replace {
			return nil, warnings, fmt.Errorf("%s is installed already; pass --force to replace it", skill.Name)
		}
	}
	for _, skill := range found {
		target, old := filepath.Join(dir, skill.Name), filepath.Join(scratch, "old-"+skill.Name)
		replaced := os.Rename(target, old) == nil
		if err := os.Rename(filepath.Dir(skill.File), target); err != nil {
			if replaced {
				err = errors.Join(err, os.Rename(old, target))
			}
			return added, warnings, err
		}
		skill.File = filepath.Join(target, filepath.Base(skill.File))
		added = append(added, skill)
	}
	return added, warnings, nil
}

// unpack puts the source into dir, and returns the skills in it that are wanted.
func unpack(ctx context.Context, cfg *config.Config, order Order, dir string) (wanted []Skill, warnings []string, err error) {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return nil, nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	f := fetcher{cfg: cfg, stage: &stage{root: root}, names: order.Names, maxCloneBytes: maxUnpackedBytes}
	if err := f.fetch(ctx, order.Source); err != nil {
		return nil, nil, err
	}
	found, warnings, err := skillsIn(dir)
	if err != nil {
		return nil, warnings, err
	}
	if wanted, err = choose(found, f.names, order.All || len(order.Names) > 0); err != nil {
		return nil, warnings, err
	}
	for _, name := range f.stage.skipped {
		inside := func(skill Skill) bool {
			return strings.HasPrefix(filepath.Join(dir, name), filepath.Dir(skill.File)+string(filepath.Separator))
		}
		if slices.ContainsFunc(wanted, inside) {
			warnings = append(warnings, fmt.Sprintf("%s is left out: it is a link or a special file", name))
		}
	}
	return wanted, warnings, nil
}

func skillsIn(top string) (found []Skill, warnings []string, err error) {
	err = filepath.WalkDir(top, func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		files := config.List(dir).Find(fileName)
		if len(files) == 0 {
			return nil
		}
		var skill Skill
		data, err := os.ReadFile(files[0])
		if err == nil {
			skill, _, err = parse(files[0], data)
		}
		if err == nil && !plainName(skill.Name) {
			err = fmt.Errorf("%s: its name cannot be that of a folder", files[0])
		}
		switch {
		case err != nil:
			warnings = append(warnings, "a skill is left out: "+strings.ReplaceAll(err.Error(), top+string(filepath.Separator), ""))
		case !slices.ContainsFunc(found, func(known Skill) bool { return strings.EqualFold(known.Name, skill.Name) }):
			found = append(found, skill)
		}
		return fs.SkipDir
	})
	return found, warnings, err
}

func choose(found []Skill, names []string, several bool) ([]Skill, error) {
	var offered []string
	for _, skill := range found {
		offered = append(offered, skill.Name)
	}
	for _, name := range names {
		if len(found) > 0 && !slices.Contains(offered, name) {
			return nil, fmt.Errorf("it has no skill %q; it has %s", name, strings.Join(offered, ", "))
		}
	}
	switch {
	case len(found) == 0:
		return nil, errors.New("it holds no usable " + fileName)
	case len(names) > 0:
		return slices.DeleteFunc(found, func(skill Skill) bool { return !slices.Contains(names, skill.Name) }), nil
	case len(found) > 1 && !several:
		return nil, fmt.Errorf("it has several skills; name some after it, or pass --all: %s", strings.Join(offered, ", "))
	}
	return found, nil
}

// Remove deletes a skill from the folder that Install uses, and returns where it was.
func Remove(cfg *config.Config, name string, project bool) (string, error) {
	dir, err := home(cfg, project)
	if err != nil {
		return "", err
	}
	if _, err := os.Lstat(filepath.Join(dir, name)); err == nil && plainName(name) {
		return filepath.Join(dir, name), os.RemoveAll(filepath.Join(dir, name))
	}
	all, _ := Find(cfg)
	if i := slices.IndexFunc(all, func(skill Skill) bool { return skill.Name == name }); i >= 0 {
		return "", fmt.Errorf("%s is not in %s but in %s; use --project for the project's .kilo/skills, or delete that folder yourself", name, dir, filepath.Dir(all[i].File))
	}
	return "", fmt.Errorf("there is no skill %q; see `kilogo skill list`", name)
}
