package migrate

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"kilogo/internal/session"
)

func isDatabase(path string) bool {
	const magic = "SQLite format 3\x00"
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, len(magic))
	_, err = io.ReadFull(file, start)
	return err == nil && string(start) == magic
}

// readDatabase gives read one consistent view of another program's database. A plain read-only
// connection would still create or change the files beside it.
func readDatabase(path string, read func(*sql.Tx) error) error {
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path) // the journal lies beside the real file
	}
	if err != nil {
		return err
	}
	before, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case exists(path+"-wal") && exists(path+"-shm"): // it may be in use, and SQLite's locks keep the view whole
		return view(path, "mode=ro&readonly_shm=1", read)
	case exists(path + "-wal"): // as in a backup; SQLite must rebuild the journal's index
		return viewCopy(path, read)
	}
	if err := view(path, "mode=ro&immutable=1", read); err != nil {
		return err
	}
	if after, err := os.Stat(path); err != nil || !after.ModTime().Equal(before.ModTime()) {
		return fmt.Errorf("%s changed while it was read; run `kilogo migrate` again", path)
	}
	return nil
}

func view(path, options string, read func(*sql.Tx) error) error {
	db, err := sql.Open("sqlite", session.Address(path, options+"&_pragma=busy_timeout(10000)"))
	if err != nil {
		return err
	}
	defer db.Close()
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	return errors.Join(read(tx), tx.Rollback())
}

func viewCopy(path string, read func(*sql.Tx) error) error {
	dir, err := os.MkdirTemp("", "kilogo-migrate-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	copied := filepath.Join(dir, "copy")
	if err := errors.Join(copyFile(path, copied), copyFile(path+"-wal", copied+"-wal")); err != nil {
		return err
	}
	return view(copied, "mode=ro", read)
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// table returns the rows of a query by column name, which lets columns come and go between releases.
func table(tx *sql.Tx, query string, args ...any) ([]map[string]any, error) {
	rows, err := tx.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	var all []map[string]any
	cells := make([]any, len(names))
	for rows.Next() {
		for i := range cells {
			cells[i] = new(any)
		}
		if err := rows.Scan(cells...); err != nil {
			return nil, err
		}
		row := make(map[string]any, len(names))
		for i, name := range names {
			if value := *cells[i].(*any); value != nil {
				row[name] = value
			}
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

// text returns a cell of text or bytes.
func text(cell any) string {
	if data, isBytes := cell.([]byte); isBytes {
		return string(data)
	}
	value, _ := cell.(string)
	return value
}
