package sandbox

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

const stateZombie = 5 // SZOMB in sys/proc.h

func listProcesses() []listedProcess {
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	if err != nil {
		return nil
	}
	var all []listedProcess
	for i := range infos {
		pid := int(infos[i].Proc.P_pid)
		session, err := unix.Getsid(pid)
		if err != nil || infos[i].Proc.P_stat == stateZombie {
			continue
		}
		args, _ := unix.SysctlRaw("kern.procargs2", pid) // arguments, then environment; not every process shows them
		all = append(all, listedProcess{
			pid: pid, terminal: int(infos[i].Eproc.Tdev), parent: int(infos[i].Eproc.Ppid), session: session, env: strings.Split(string(args), "\x00"),
		})
	}
	return all
}
