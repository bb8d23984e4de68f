package session

import "database/sql"

// querier is the database or a transaction.
type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
}

type scanner = func(into ...any) error

// each calls visit for each row of a query. visit must not use the database.
func each(from querier, query string, args []any, visit func(scanner) error) error {
	rows, err := from.Query(query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows.Scan); err != nil {
			return err
		}
	}
	return rows.Err()
}

// column returns the values of a query with one column.
func column[T any](from querier, query string, args ...any) ([]T, error) {
	var values []T
	err := each(from, query, args, func(scan scanner) error {
		values = append(values, *new(T))
		return scan(&values[len(values)-1])
	})
	return values, err
}
