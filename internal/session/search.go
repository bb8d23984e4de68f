package session

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"kilogo/internal/api"
)

// The search index trails the log, so that no step waits for it. A row's id is its session's key,
// shifted, plus 0 for the title or a count from 1 for each stretch of the conversation.
const (
	rowBits = 24
	// indexBatch bounds how many entries are indexed while other processes wait to write.
	indexBatch     = 500
	maxSearchWords = 32
	maxSearchBytes = 4096
)

func rowRange(key int64) (first, last int64) { return key << rowBits, (key+1)<<rowBits - 1 }

// queueTitle has the title indexed again, by an entry that changes nothing else.
func queueTitle(tx *sql.Tx, key int64) error {
	_, err := tx.Exec(insertEntry, key, titleEntry)
	return err
}

const titleEntry = "{}"

// Index brings the search index up to date, unless it lacks no more than slack entries. A search
// does this by itself; doing it earlier keeps that search quick.
func (s *Store) Index(slack int) error {
	for {
		var behind int
		if err := s.db.QueryRow("SELECT ifnull((SELECT max(seq) FROM entry), 0) - seq FROM indexed").Scan(&behind); err != nil || behind <= slack {
			return s.explain(err)
		}
		// Other processes may go on adding entries, so the last batch does not look again.
		if err := s.transact(indexNext); err != nil || behind <= indexBatch {
			return s.explain(err)
		}
	}
}

func indexNext(tx *sql.Tx) error {
	var seq int64
	var keys []int64
	said, retitled, seen := map[int64][]string{}, map[int64]bool{}, map[string]bool{}
	err := each(tx, "SELECT seq, session, data FROM entry WHERE seq > (SELECT seq FROM indexed) ORDER BY seq LIMIT ?", []any{indexBatch}, func(scan scanner) error {
		var key int64
		var data []byte
		if err := scan(&seq, &key, &data); err != nil {
			return err
		}
		keys, retitled[key] = append(keys, key), retitled[key] || string(data) == titleEntry
		var change typedEntry
		_ = decode(data, &change) // reading the session reports damage, which must not stop every search
		for _, part := range change.Parts {
			// A call is stored when it starts and again when it ends.
			if call := part.SessionID + part.ID; part.Type != api.ToolPart || !seen[call] {
				seen[call], said[key] = true, append(said[key], searchable(part)...)
			}
		}
		return nil
	})
	if err != nil || len(keys) == 0 {
		return err
	}
	slices.Sort(keys)
	if err := insertWords(tx, slices.Compact(keys), retitled, said); err != nil {
		return err
	}
	_, err = tx.Exec("UPDATE indexed SET seq = ?", seq)
	return err
}

// insertWords reads first, and then writes in the order of row ids: FTS5 flushes a new segment for
// each read of the index, and each step backwards.
func insertWords(tx *sql.Tx, keys []int64, retitled map[int64]bool, said map[int64][]string) error {
	var rows []any
	for _, key := range keys {
		first, last := rowRange(key)
		var title string
		var next int64
		err := tx.QueryRow("SELECT title, ifnull((SELECT max(id) FROM search_content WHERE id BETWEEN ?1 AND ?2), ?1) + 1 FROM session WHERE key = ?3",
			first, last, key).Scan(&title, &next)
		if err != nil {
			return err
		}
		if retitled[key] {
			rows = append(rows, first, words(title))
		}
		if len(said[key]) > 0 {
			rows = append(rows, next, words(strings.Join(said[key], "\n")))
		}
	}
	if len(rows) == 0 {
		return nil
	}
	_, err := tx.Exec("INSERT OR REPLACE INTO search (rowid, words) VALUES (?, ?)"+strings.Repeat(", (?, ?)", len(rows)/2-1), rows...)
	return err
}

// searchable returns what a person may remember of a part.
func searchable(part api.Part) []string {
	switch {
	case part.Type == api.TextPart && !part.Synthetic:
		return []string{part.Text}
	case part.Type == api.FilePart:
		return []string{part.Filename}
	case part.Type != api.ToolPart || part.State == nil:
		return nil
	}
	var input Record
	_ = decode(part.State.Input, &input) // a model's arguments need not be an object
	var texts []string
	for _, name := range []string{"command", "description", "filePath", "path", "pattern", "url", "query"} {
		if text := input.Text(name); text != "" {
			texts = append(texts, text)
		}
	}
	for line := range strings.Lines(input.Text("patchText")) {
		if heading, found := strings.CutPrefix(line, "*** "); found {
			_, path, _ := strings.Cut(heading, ": ")
			texts = append(texts, path)
		}
	}
	return texts
}

// words prepares text for SQLite's tokenizer, which splits only at spaces and punctuation. Scripts
// without spaces are indexed by character, and a name like parseHTTPHeader whole and by its parts.
func words(text string) string {
	var parts []string
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		if split := splitHumps(word); split != word {
			parts = append(parts, split)
		}
	}
	return spaceOut(text + "\n" + strings.Join(parts, "\n"))
}

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }

func spaceOut(text string) string {
	var spaced strings.Builder
	spaced.Grow(len(text))
	for _, r := range text {
		if r > unicode.MaxLatin1 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)) {
			spaced.WriteString(" " + string(r) + " ")
		} else {
			spaced.WriteRune(r)
		}
	}
	return spaced.String()
}

func splitHumps(word string) string {
	if !strings.ContainsFunc(word[min(1, len(word)):], unicode.IsUpper) {
		return word
	}
	runes := []rune(word)
	var split strings.Builder
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && (!unicode.IsUpper(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1])) {
			split.WriteByte(' ')
		}
		split.WriteRune(r)
	}
	return split.String()
}

// searchCondition returns the SQL that selects the sessions which hold each word of text.
func (s *Store) searchCondition(text string) (condition string, args []any, err error) {
	terms := strings.Fields(text)
	if len(terms) > maxSearchWords || len(text) > maxSearchBytes {
		return "", nil, fmt.Errorf("the search is too long; use at most %d words and %d bytes", maxSearchWords, maxSearchBytes)
	}
	conditions := []string{"true"}
	for _, term := range terms {
		// Only letters, digits and marks go into the query, so none of the text can be syntax.
		tokens := strings.FieldsFunc(term, func(r rune) bool { return isSeparator(r) && !unicode.IsMark(r) })
		if len(tokens) == 0 {
			continue
		}
		whole := strings.Join(tokens, " ")
		match := `"` + spaceOut(whole) + `"*`
		if split := splitHumps(whole); split != whole {
			match += ` OR "` + spaceOut(split) + `"*`
		}
		conditions = append(conditions, fmt.Sprintf("+key IN (SELECT rowid >> %d FROM search(?))", rowBits))
		args = append(args, match)
	}
	if len(args) == 0 { // the index holds no punctuation or emoji, but a title may
		return "instr(title, ?) > 0", []any{strings.TrimSpace(text)}, nil
	}
	return strings.Join(conditions, " AND "), args, s.Index(0)
}
