package ahead

import (
	"os"

	"kilogo/internal/sandbox"
)

func init() {
	if len(os.Args) > 3 && os.Args[1] == "sandbox" && os.Args[2] == "exec" {
		sandbox.LaunchAhead()
	}
}
