package search

import (
	"os"
	"testing"

	"kilogo/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.WithoutLeaks(m)) }
