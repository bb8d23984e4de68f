package lsp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const maxProblems = 100

// Problems returns the errors and warnings that the servers know of, once they have been shown the
// files that were changed last.
func (c *Checker) Problems(ctx context.Context) (string, error) {
	ctx, cancel := c.pool.forAnswer(ctx)
	defer cancel()
	found, whole := scan(ctx, c.pool.Root, c.pool.serves)
	latest := slices.SortedFunc(maps.Keys(found), func(a, b string) int {
		return cmp.Or(cmp.Compare(found[b].modified, found[a].modified), cmp.Compare(a, b))
	})
	var servers []*server
	var failures []string
	if !whole && ctx.Err() == nil {
		failures = append(failures, tooManyEntries)
	}
	chosen, count := map[*server][]string{}, 0
	for _, path := range latest[:min(len(latest), 100*maxOpen)] {
		if count == maxOpen || !c.files.allows(path) {
			continue
		}
		able, err := c.pool.serversFor(path)
		if err != nil && !slices.Contains(failures, err.Error()) {
			failures = append(failures, err.Error())
		}
		for _, s := range able {
			if chosen[s] == nil {
				servers = append(servers, s)
			}
			chosen[s] = append(chosen[s], path)
		}
		count += min(len(able), 1)
	}
	all, answers := snapshot{}, 0
	for _, s := range servers {
		var findings snapshot
		err := s.do(ctx, c, func(ctx context.Context, client *client) (err error) {
			if err := s.catchUp(ctx, c.files); err != nil {
				return err
			}
			for _, path := range slices.Backward(chosen[s]) {
				if file := c.files.read(path); file.err == nil {
					client.show(path, file.text)
				}
			}
			findings, err = client.diagnose(ctx, chosen[s])
			return err
		})
		if err != nil {
			failures = append(failures, err.Error())
			continue
		}
		answers++
		for path, each := range findings {
			all[path] = append(all[path], each...)
		}
	}
	if answers == 0 {
		return "", errors.New(cmp.Or(strings.Join(failures, "\n"), "no file of the project has a language server"))
	}
	described := all.describe(c.files, nil, maxProblems)
	if len(described) == 0 {
		described = []string{"The language servers report no errors or warnings."}
	}
	if count < len(latest) {
		described = append(described, fmt.Sprintf("[They were shown the %d files that were changed last, and may not have checked the others]", count))
	}
	for _, failure := range failures {
		described = append(described, "[Not checked: "+failure+"]")
	}
	return strings.Join(described, "\n"), nil
}
