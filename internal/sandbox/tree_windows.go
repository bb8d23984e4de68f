package sandbox

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// tree is a command with its descendants, held in a Job Object. The job also ends them when its
// last handle closes, so they die with the agent.
type tree struct {
	*exit
	pid int
	job windows.Handle
}

const killedCode = 128 + 9 // as on Unix

func startTree(program string, cmd Command, attr *os.ProcAttr) (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("create a job: %w", err)
	}
	t := &tree{exit: newExit(), job: job}
	runtime.AddCleanup(t, func(job windows.Handle) { _ = windows.CloseHandle(job) }, job)
	// Suspended, it can start no child before it is in the job.
	attr.Sys = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NEW_PROCESS_GROUP}
	first, err := os.StartProcess(program, cmd.Argv, attr)
	if err != nil {
		return nil, err
	}
	t.pid = first.Pid
	if err := t.adopt(); err != nil {
		return nil, errors.Join(fmt.Errorf("put %s in a job: %w", program, err), first.Kill(), first.Release())
	}
	go func() {
		state, err := first.Wait()
		t.set(state.ExitCode(), err)
	}()
	return t, nil
}

// adopt moves the suspended first process into the job and lets it run.
func (t *tree) adopt() error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	var pin runtime.Pinner
	pin.Pin(&limits)
	defer pin.Unpin()
	if _, err := windows.SetInformationJobObject(t.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return err
	}
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(t.pid))
	if err != nil {
		return err
	}
	defer windows.CloseHandle(process)
	if err := windows.AssignProcessToJobObject(t.job, process); err != nil {
		return err
	}
	return resume(uint32(t.pid))
}

// resume starts the one thread of a suspended process, whose handle Go does not keep.
func resume(pid uint32) error {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPTHREAD, 0)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(snapshot)
	entry := windows.ThreadEntry32{Size: uint32(unsafe.Sizeof(windows.ThreadEntry32{}))}
	for err = windows.Thread32First(snapshot, &entry); err == nil && entry.OwnerProcessID != pid; {
		err = windows.Thread32Next(snapshot, &entry)
	}
	if err != nil {
		return err
	}
	thread, err := windows.OpenThread(windows.THREAD_SUSPEND_RESUME, false, entry.ThreadID)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(thread)
	_, err = windows.ResumeThread(thread)
	return err
}

// Signal sends Ctrl-Break, the only signal that Windows can aim at a group.
func (t *tree) Signal(sig os.Signal) error {
	if sig == os.Kill {
		return t.Kill()
	}
	if t.ended() {
		return nil
	}
	return windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(t.pid))
}

// jobAccounting is JOBOBJECT_BASIC_ACCOUNTING_INFORMATION.
type jobAccounting struct {
	_      [4]int64
	_      [2]uint32
	active uint32
	_      uint32
}

func (t *tree) Kill() error {
	defer runtime.KeepAlive(t)
	if err := windows.TerminateJobObject(t.job, killedCode); err != nil {
		return err
	}
	for deadline := time.Now().Add(10 * time.Second); t.alive(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return errSurvivors
		}
	}
	return nil
}

func (t *tree) alive() bool {
	defer runtime.KeepAlive(t)
	var info jobAccounting
	var pin runtime.Pinner
	pin.Pin(&info)
	defer pin.Unpin()
	err := windows.QueryInformationJobObject(t.job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)), nil)
	return err != nil || info.active > 0
}

func anyAlive(trees []*tree) bool { return slices.ContainsFunc(trees, (*tree).alive) }

func killTrees(trees ...*tree) error {
	var errs []error
	for _, t := range trees {
		errs = append(errs, t.Kill())
	}
	return errors.Join(errs...)
}
