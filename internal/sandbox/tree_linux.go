package sandbox

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

// listPIDs returns the numbers of the processes that /proc shows.
func listPIDs() []int {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1) // what was read before an error still counts
	var pids []int
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

func listProcesses() []listedProcess {
	var all []listedProcess
	for _, pid := range listPIDs() {
		if p, ok := readProcess(pid); ok {
			env, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ") // not every process shows it
			p.env = strings.Split(string(env), "\x00")
			all = append(all, p)
		}
	}
	return all
}

// readProcess describes a live process, less its environment.
func readProcess(pid int) (listedProcess, bool) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return listedProcess{}, false
	}
	// The name comes first, and may hold anything. Then: state, parent, group, session, terminal.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	// The state is the main thread's. Others may outlive it, and keep the files open.
	const threads = 17
	if len(fields) <= threads || fields[0] == "Z" && fields[threads] == "1" || fields[0] == "X" {
		return listedProcess{}, false
	}
	parent, _ := strconv.Atoi(fields[1])
	session, _ := strconv.Atoi(fields[3])
	terminal, _ := strconv.Atoi(fields[4])
	return listedProcess{pid: pid, parent: parent, session: session, terminal: terminal}, session != 0
}
