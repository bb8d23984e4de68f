package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"kilogo/internal/api"
	"kilogo/internal/server/hub"
)

const maxMatches = 1000

type inPath struct {
	inFolder
	Path string `query:"path,required"`
}

type fileNode struct {
	Name     string `json:"name"`
	Path     string `json:"path"`
	Absolute string `json:"absolute"`
	Type     string `json:"type" enum:"file,directory"`
	Ignored  bool   `json:"ignored" desc:"Always false"`
}

type fileContent struct {
	Type     string `json:"type" enum:"text,binary"`
	Content  string `json:"content"`
	Encoding string `json:"encoding,omitempty" enum:"base64"`
	MIMEType string `json:"mimeType,omitempty"`
}

type fileStatus struct {
	Path    string `json:"path"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Status  string `json:"status" enum:"added,deleted,modified"`
}

type textMatch struct {
	Path       quotedText `json:"path"`
	Lines      quotedText `json:"lines"`
	LineNumber int        `json:"line_number"`
	Submatches []struct{} `json:"submatches" desc:"Always empty"`
}

type quotedText struct {
	Text string `json:"text"`
}

type nameQuery struct {
	inFolder
	Query string `query:"query,required" desc:"Letters that occur in the path in this order"`
	Type  string `query:"type" enum:"file,directory"`
	Limit int    `query:"limit" desc:"Default: 50"`
}

type branch struct {
	Branch string `json:"branch,omitempty"`
}

func (s *Server) fileRoutes() {
	onFolder(s, "GET /file", "file.list", "List a folder", listFolder)
	onFolder(s, "GET /file/content", "file.read", "Read a file",
		func(_ context.Context, f *hub.Folder, in inPath) (fileContent, error) {
			data, err := f.Read(in.Path)
			if utf8.Valid(data) && !bytes.Contains(data, []byte{0}) {
				return fileContent{Type: "text", Content: string(data)}, err
			}
			return fileContent{"binary", base64.StdEncoding.EncodeToString(data), "base64", http.DetectContentType(data)}, err
		})
	onFolder(s, "GET /file/status", "file.status", "List the files that differ from the last commit",
		func(_ context.Context, f *hub.Folder, _ inFolder) ([]fileStatus, error) {
			diffs, err := f.Changes()
			return convert(diffs, statusOf), err
		})
	type textQuery struct {
		inFolder
		Pattern string `query:"pattern,required" desc:"A regular expression"`
	}
	onFolder(s, "GET /find", "find.text", "Search the files' text",
		func(ctx context.Context, f *hub.Folder, in textQuery) ([]textMatch, error) {
			matches, err := f.Grep(ctx, in.Pattern, maxMatches)
			return convert(matches, func(m api.Match) textMatch {
				return textMatch{Path: quotedText{m.File}, Lines: quotedText{m.Text}, LineNumber: m.Line}
			}), err
		})
	onFolder(s, "GET /find/file", "find.files", "Find files by name, the best match first", findFiles)
	onFolder(s, "GET /vcs", "vcs.get", "Get the branch",
		func(_ context.Context, f *hub.Folder, _ inFolder) (branch, error) {
			name, err := f.Branch()
			return branch{name}, err
		})
	type diffMode struct {
		inFolder
		Mode string `query:"mode" enum:"git"`
	}
	onFolder(s, "GET /vcs/diff", "vcs.diff", "Get what differs from the last commit",
		func(_ context.Context, f *hub.Folder, _ diffMode) ([]api.FileDiff, error) { return f.Changes() })

	onFolder(s, "GET /kilogo/file", "kilogo.files", "List every file that is not ignored",
		func(ctx context.Context, f *hub.Folder, _ inFolder) ([]string, error) { return f.Files(ctx) })
}

func listFolder(_ context.Context, f *hub.Folder, in inPath) ([]fileNode, error) {
	dir := in.Path
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(f.Directory, dir)
	}
	names, err := f.List(dir)
	return convert(names, func(name string) fileNode {
		node := fileNode{Name: strings.TrimSuffix(name, "/"), Absolute: filepath.Join(dir, name), Type: "file"}
		if node.Name != name {
			node.Type = "directory"
		}
		node.Path, _ = filepath.Rel(f.Directory, node.Absolute) // both are absolute, in one workspace
		return node
	}), err
}

func statusOf(diff api.FileDiff) fileStatus {
	status := fileStatus{Path: diff.File, Added: diff.Additions, Removed: diff.Deletions, Status: "modified"}
	switch heading, _, _ := strings.Cut(diff.Patch, "\n@@"); {
	case strings.Contains(heading, "\nnew file"):
		status.Status = "added"
	case strings.Contains(heading, "\ndeleted file"):
		status.Status = "deleted"
	}
	return status
}

func findFiles(ctx context.Context, f *hub.Folder, in nameQuery) ([]string, error) {
	names, err := f.Files(ctx)
	if in.Type == "directory" {
		names = foldersOf(names)
	}
	type scored struct {
		name string
		rank int
	}
	var found []scored
	for _, name := range names {
		if rank, ok := closeness(strings.ToLower(name), strings.ToLower(in.Query)); ok {
			found = append(found, scored{name, rank})
		}
	}
	slices.SortFunc(found, func(a, b scored) int {
		return cmp.Or(a.rank-b.rank, len(a.name)-len(b.name), strings.Compare(a.name, b.name))
	})
	return convert(found[:min(len(found), cmp.Or(in.Limit, 50))], func(each scored) string { return each.name }), err
}

func foldersOf(files []string) (folders []string) {
	seen := map[string]bool{".": true}
	for _, name := range files {
		for dir := path.Dir(name); !seen[dir]; dir = path.Dir(dir) {
			seen[dir], folders = true, append(folders, dir+"/")
		}
	}
	return folders
}

// closeness ranks a path for a query, 0 being the closest.
func closeness(name, query string) (rank int, matches bool) {
	switch base := path.Base(name); {
	case strings.HasPrefix(base, query):
		return 0, true
	case strings.Contains(base, query):
		return 1, true
	case strings.Contains(name, query):
		return 2, true
	}
	for _, letter := range query {
		if _, name, matches = strings.Cut(name, string(letter)); !matches {
			return 0, false
		}
	}
	return 3, true
}
