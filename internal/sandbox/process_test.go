//go:build linux

package sandbox_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"kilogo/internal/sandbox"
	"kilogo/internal/testenv"
)

func TestSpawn(t *testing.T) {
	t.Setenv("AGENT_SECRET", "leak")
	eachMode(t, allModes, func(t *testing.T, w *world) {
		w.start()
		w.prints(`echo "$PWD $LC_ALL$AGENT_SECRET" >/dev/stdout`, w.work+" C")
		for script, want := range map[string]int{"exit 7": 7, "kill -TERM $$": 143} {
			if _, code := w.run(script); code != want {
				t.Errorf("%s: exit %d, want %d", script, code, want)
			}
		}
		p, err := w.Spawn(sandbox.Command{Argv: []string{"sh", "-c", `cat && test $LC_ALL = POSIX`}, Env: []string{"LC_ALL=POSIX"}})
		testenv.Must(t, err)
		for range 2 {
			if code, err := p.Wait(); code != 0 || err != nil {
				t.Errorf("null streams and an added variable: exit %d, %v", code, err)
			}
		}
		_, err = w.Spawn(sandbox.Command{Argv: []string{"no-such-program"}})
		fails(t, err, exec.ErrNotFound)
		_, err = w.Spawn(sandbox.Command{Argv: []string{"./main.go"}, Dir: w.work})
		fails(t, err, fs.ErrPermission)
		_, err = w.Spawn(sandbox.Command{Argv: []string{"true"}, Dir: w.path("gone")})
		if fails(t, err, fs.ErrNotExist); !strings.Contains(err.Error(), "gone") {
			t.Errorf("%v does not name the folder", err)
		}
		if _, err = w.Spawn(sandbox.Command{}); err == nil {
			t.Error("an empty command ran")
		}
	})
}

const daemons = `sleep 600 & (setsid sh -c 'echo up; exec sleep 600' &)`

func TestKillEndsOneCommandWithItsDaemons(t *testing.T) {
	eachMode(t, allModes, func(t *testing.T, w *world) {
		w.start()
		victim, bystander := w.spawn(daemons), w.spawn("read x; echo $x")
		victim.line()
		_, err := victim.Wait()
		testenv.Must(t, err)
		testenv.Must(t, victim.Kill())
		victim.rest()
		if w.Idle() {
			t.Error("idle while a command runs")
		}
		fmt.Fprintln(bystander.in, "alive")
		if got := bystander.rest(); got != "alive" {
			t.Errorf("the other command said %q", got)
		}
		_, err = bystander.Wait()
		if testenv.Must(t, err); !w.Idle() {
			t.Error("not idle after every command has ended")
		}
		testenv.Must(t, bystander.Signal(os.Interrupt))
	})
}

func TestKilledPipelineDoesNotFinishOnHalfItsInput(t *testing.T) {
	eachMode(t, allModes, func(t *testing.T, w *world) {
		// The idle processes put time between the end of the writer and that of the reader.
		j := w.start().spawn(`mkfifo pipe; sleep 600 >pipe &
			i=0; while [ $((i+=1)) -le 300 ]; do sleep 600 >/dev/null & done
			(echo up; read all; : >finished) <pipe`)
		j.line()
		testenv.Must(t, j.Kill())
		j.rest()
		w.lacks("finished")
	})
}

func TestKillCatchesWhatHides(t *testing.T) {
	eachMode(t, confinedModes, func(t *testing.T, w *world) {
		w.start().prints("$SELF probe retag", "EPERM")
		j := w.spawn(`(env -i setsid sh -c 'hop() { hop & }; echo up; hop' &)`)
		j.line()
		testenv.Must(t, j.Kill())
		j.rest()
	})
}

func TestSignalReachesTheGroup(t *testing.T) {
	eachMode(t, allModes, func(t *testing.T, w *world) {
		j := w.start().spawn(`sh -c 'echo up; exec sleep 600'; true`)
		j.line()
		testenv.Must(t, j.Signal(syscall.SIGTERM))
		j.rest()
		if code, _ := j.Wait(); code != 143 {
			t.Errorf("exit %d", code)
		}
	})
}

func TestCloseEndsEverything(t *testing.T) {
	eachMode(t, allModes, func(t *testing.T, w *world) {
		j := w.start().spawn(daemons + "; sleep 600")
		j.line()
		testenv.Must(t, w.Close())
		j.rest()
		testenv.Must(t, j.Kill())
		testenv.Must(t, w.Close())
		_, err := w.Spawn(sandbox.Command{Argv: []string{"true"}})
		fails(t, err, sandbox.ErrClosed)
	})
}

func TestCommandsDieWithTheAgent(t *testing.T) {
	if mode := os.Getenv("AGENT_MODE"); mode != "" {
		w := newWorld(t, sandbox.Mode(mode)).start()
		p, err := w.Spawn(sandbox.Command{Argv: []string{"sh", "-c", daemons + "; sleep 600"}, Stdout: os.Stdout})
		testenv.Must(t, err)
		t.Fatal(p.Wait())
	}
	eachMode(t, confinedModes, func(t *testing.T, w *world) {
		w.start()
		out, theirs, err := os.Pipe()
		testenv.Must(t, err)
		defer out.Close()
		agent := exec.Command("/proc/self/exe", "-test.run=^TestCommandsDieWithTheAgent$")
		agent.Env, agent.Stdout = []string{"AGENT_MODE=" + string(w.plan.Mode), "TMPDIR=" + w.base}, theirs
		agent.ExtraFiles = []*os.File{theirs} // the supervisor inherits it, so its folder is not removed under it
		testenv.Must(t, agent.Start())
		theirs.Close()
		if got := (job{out: out}).line(); got != "up" {
			t.Errorf("the agent said %q", got)
		}
		testenv.Must(t, agent.Process.Kill())
		_ = agent.Wait()
		job{out: out}.rest()
	})
}

func TestSupervisorIsOutOfReach(t *testing.T) {
	eachMode(t, confinedModes, func(_ *testing.T, w *world) {
		w.start()
		w.run(`for task in /proc/$PPID/task/*; do for s in TERM INT QUIT SEGV STOP KILL; do kill -$s ${task##*/}; done; done`)
		w.prints("echo alive", "alive")
		w.refuses("cat /proc/$PPID/environ", "cat /proc/$PPID/task/*/root$REAL_HOME/.ssh/key | grep secret", "ls /proc/$PPID/fd/0/")
	})
}

func TestNoPrivilegesAndNoStrayDescriptors(t *testing.T) {
	overFiles := ""
	if os.Geteuid() == 0 {
		overFiles = "[12389ab]?" // any of CAP_CHOWN, CAP_DAC_OVERRIDE and CAP_FOWNER
	}
	// Make leaves the C library's two signals ignored, and nohup or & SIGHUP and SIGINT.
	const inherited = "0{7}[01][08]0{6}[0-3]"
	stray, err := unix.Open("/", unix.O_RDONLY, 0)
	testenv.Must(t, err)
	defer unix.Close(stray)
	eachMode(t, confinedModes, func(_ *testing.T, w *world) {
		w.start()
		w.prints(`grep -cE '^(Cap(Inh|Amb):.0+|Cap(Prm|Eff):.0+`+overFiles+`|NoNewPrivs:.1|SigIgn:.`+inherited+`)$' /proc/self/status`, "6")
		w.prints("echo $(ls /proc/self/fd)", "0 1 2 3")
		for want, calls := range map[string][][]int{
			"EPERM":        {{unix.SYS_KEYCTL, 0}, {unix.SYS_BPF, 99}, {unix.SYS_UNSHARE, unix.CLONE_NEWUSER}, {unix.SYS_MOUNT}, {unix.SYS_SETNS, 99}},
			"ENOSYS":       {{unix.SYS_IO_URING_SETUP}, {unix.SYS_CLONE3}},
			"EAFNOSUPPORT": {{unix.SYS_SOCKET, unix.AF_VSOCK, unix.SOCK_STREAM}, {unix.SYS_SOCKET, unix.AF_PACKET, unix.SOCK_RAW}},
		} {
			for _, call := range calls {
				w.prints("$SELF probe call "+strings.Trim(fmt.Sprint(call), "[]"), want)
			}
		}
	})
}

func TestTerminal(t *testing.T) {
	eachMode(t, confinedModes, func(t *testing.T, w *world) {
		w.start().refuses("echo >/dev/tty")
		master, slave, err := pty.Open()
		testenv.Must(t, err)
		defer master.Close()
		p, err := w.Spawn(sandbox.Command{
			Argv:  []string{"sh", "-c", "echo $($SELF probe type) >/dev/tty; echo reopened >/dev/stderr"},
			Stdin: slave, Stdout: slave, Stderr: slave, Terminal: true,
		})
		testenv.Must(t, err)
		slave.Close()
		if got := (job{out: master}).rest(); got != "EPERM\r\nreopened" {
			t.Errorf("the terminal shows %q", got)
		}
		_, err = p.Wait()
		testenv.Must(t, err)
	})
}

func TestAFileGivenToReadCannotBeWritten(t *testing.T) {
	eachMode(t, confinedModes, func(t *testing.T, w *world) {
		key, err := os.Open(w.home + "/.ssh/key")
		testenv.Must(t, err)
		defer key.Close()
		p, err := w.start().Spawn(sandbox.Command{
			Argv: []string{"sh", "-c", "cat /dev/stdin >copy; echo changed >/dev/stdin"}, Dir: w.work, Stdin: key,
		})
		testenv.Must(t, err)
		_, err = p.Wait()
		testenv.Must(t, err)
		w.holds("copy", "secret")
		w.holds(key.Name(), "secret")
	})
}

func TestLimits(t *testing.T) {
	eachMode(t, confinedModes, func(_ *testing.T, w *world) {
		w.plan.Limits = sandbox.Limits{MemoryBytes: 1 << 30}
		w.start().prints("$SELF probe allocate", "ENOMEM")
		w.refuses("ulimit -d unlimited")
	})
}

func TestSupervisorOutlastsItsCommandsLimits(t *testing.T) {
	eachMode(t, confinedModes, func(t *testing.T, w *world) {
		w.plan.Limits = sandbox.Limits{Processes: 40, MemoryBytes: 8 << 20}
		if w.plan.Mode == sandbox.Reduced { // what the user's other tests start meanwhile counts too
			w.plan.Limits.Processes = 4096
		}
		w.start()
		for range 20 {
			w.prints("ulimit -d", "8192")
			testenv.Must(t, w.WriteFile(w.path("large"), make([]byte, 1<<20)))
		}
		if w.plan.Mode == sandbox.Full && sandbox.Describe(sandbox.Full).Holds(sandbox.LimitsProcesses) {
			bomb := w.spawn("for i in $(seq 400); do sleep 600 >/dev/null 2>&1 & done; echo unlimited")
			if out := bomb.rest(); strings.Contains(out, "unlimited") {
				t.Error("400 processes were started")
			}
			for range 20 {
				if p, err := w.Spawn(sandbox.Command{Argv: []string{"true"}}); err == nil { // there may be no room
					t.Cleanup(func() { _, _ = p.Wait() })
				}
			}
			testenv.Must(t, bomb.Kill())
			w.prints("echo alive", "alive")
		}
	})
}
