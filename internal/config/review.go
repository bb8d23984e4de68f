package config

import (
	"encoding/json"
	"os"
	"strconv"
	"strings"

	"kilogo/internal/config/jsonc"
	"kilogo/internal/secret"
)

// Review is what trusting a project would let its configuration do. Its text is the project's.
type Review struct {
	Files    []string // none if the project has no configuration
	Trusted  bool     // they are approved already, as they are
	Settings []Entry  // those that can depend on trust, as they are written
	Reads    []Entry  // each variable and file that they pull in; Value is a file's content, if it may be shown

	config   *Config
	set      string
	approval approval
}

// Review returns the project's configuration for the user to judge.
func (c *Config) Review() (*Review, error) {
	pulled, hash, err := c.project.pull(c.Dirs)
	if err != nil {
		return nil, err
	}
	set, files := c.project.digests()
	r := &Review{Trusted: c.project.trusted, config: c, set: set, approval: approval{Files: files, Pulled: hash}}
	for _, s := range c.project.sources {
		r.Files = append(r.Files, s.name)
		eachLeaf(s.raw, nil, func(n *jsonc.Node, at path) {
			needed, referring := needsTrust(at), false
			if s.translate != nil && at[len(at)-1] == "template" {
				// Pages of prose would bury what matters, which is whose command it is and what that runs.
				summary := "the text of this file"
				if lines := ShellLine().FindAllString(n.Text, -1); lines != nil {
					summary += ", which runs " + strings.Join(lines, ", ")
				}
				n = textNode(summary, n.Pos)
			}
			eachReference(n.Wrap(at...), func(ref reference, _ jsonc.Pos) {
				if s.translate != nil {
					return
				}
				referring = true
				read := Entry{Key: "the variable " + strconv.Quote(ref.target), Source: n.Pos.String()}
				if ref.kind == "file" {
					file := c.Dirs.resolve(ref.target, s.dir)
					read.Key = "the file " + strconv.Quote(file)
					switch rel, err := locate(s.root, file); {
					case err != nil:
						read.Key += ", which is outside the project"
					case c.hidden(s.root, rel):
						read.Key += ", which is hidden from the model"
					case needed && !holdsSecret(at):
						read.Value = strconv.Quote(string(pulled[file]))
					}
				}
				r.Reads = append(r.Reads, read)
			})
			if needed || referring {
				// Nothing else is masked or cut short: it could hide a command.
				if at[len(at)-1] == "apiKey" && n.Is(jsonc.String) && !referring {
					n = textNode(secret.Placeholder, n.Pos)
				}
				r.Settings = append(r.Settings, Entry{Key: at.String(), Value: n.String(), Source: n.Pos.String()})
			}
		})
	}
	return r, nil
}

// needsTrust reports whether the setting at a path can act differently once a project is trusted.
func needsTrust(at path) bool {
	s := settingsShape()
	for _, key := range at {
		member := s.child(key)
		if member == nil {
			return false
		}
		if s.fields != nil && member.project != "each" {
			return member.project != "free" && member.project != "tighten" && member.project != "never"
		}
		s = member
	}
	return true
}

// Approve trusts the configuration as it was when the Review was made.
func (r *Review) Approve() error {
	file := r.config.trustFile()
	return withLock(file, func() error {
		record, err := readApprovals(file)
		if err != nil {
			return err
		}
		record.Root, record.Approved[r.set] = r.config.Root, r.approval
		data, err := json.MarshalIndent(record, "", "  ")
		if err != nil {
			return err
		}
		return replaceFile(file, append(data, '\n'))
	})
}

// Revoke withdraws every approval of the project, and reports whether there was one. It reads no
// configuration, so it works when that is broken.
func Revoke(opts Options) (bool, error) {
	c, err := Locate(opts)
	if err != nil {
		return false, err
	}
	if err = os.Remove(c.trustFile()); absent(err) {
		return false, nil
	}
	return err == nil, err
}
