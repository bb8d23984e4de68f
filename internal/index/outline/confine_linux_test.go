package outline

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"
)

func TestAWorkerHasNoFilesOnAnyThread(t *testing.T) {
	const variable = "OUTLINE_TEST_FILE"
	if file := os.Getenv(variable); file != "" {
		failure := confineWorker()
		var threads, started sync.WaitGroup
		results := make([]error, 8)
		started.Add(len(results))
		for i := range results {
			threads.Go(func() {
				runtime.LockOSThread()
				started.Done()
				started.Wait()
				if err := os.WriteFile(file, nil, 0o600); !errors.Is(err, syscall.ENOSYS) {
					results[i] = fmt.Errorf("writing a file: %w", err)
				}
			})
		}
		threads.Wait()
		fmt.Print(errors.Join(append(results, failure)...))
		syscall.Exit(0)
	}
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = []string{variable + "=" + filepath.Join(t.TempDir(), "file")}
	if output, err := cmd.CombinedOutput(); string(output) != "<nil>" {
		t.Errorf("%s, %v", output, err)
	}
}
