package segment

import "os"

// mapFile reads the file: a mapped one could not be removed by another process.
func mapFile(path string) ([]byte, error) { return os.ReadFile(path) }

func unmap([]byte) {}
