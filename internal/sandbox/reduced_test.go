//go:build linux

package sandbox_test

import (
	"bytes"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"kilogo/internal/sandbox"
	"kilogo/internal/sandbox/sandboxtest"
	"kilogo/internal/testenv"
)

// Everyday file work, whose outcome must not depend on whether the broker carries it out.
const fileWork = `exec 2>&1; mkdir play && cd play
umask 027; echo a >a; mkdir -p d/e/; umask 0; echo b >b; mkdir open; mkfifo fifo; umask 022
echo more >>a; (set -C; echo >a); cat missing; cat d; echo >d; echo >missing/x; mkdir a; rmdir d; rm missing; cat a/
ln a hard; ln -s a soft; ln -s made dangling; echo made >dangling; ln -s loop loop; cat loop; ln -P soft hardsoft
mv b d/e/b; mv d/e d/f; mv -n a d/f/b; chmod 604 soft; chmod +x missing; chown -h $(id -u) soft; truncate -s 3 hard
touch -d @1000000000.5 a; touch -h -d @2000 soft; cp -a a copy; stat -c '%n %.1Y' a soft copy
echo piped >fifo & cat fifo; wait; echo fd | cat /dev/stdin; cat /dev/fd/4 4<a; echo out >/dev/stderr
exec 5<made; rm made; cat /proc/self/fd/5; cat /proc/self/comm; grep -c ' / ' /proc/mounts >/dev/null && echo mounts
cp /bin/true run && ./run && echo ran; tar cf - d | (cd open && tar xf -); sed -i s/a/z/ copy; cat copy
find . -printf '%p %y %m %n\n' | sort; cd ..; rm -rf play`

func TestBrokeredCallsActAsTheKernelDoes(t *testing.T) {
	want, _ := newWorld(t, sandbox.Off).start().run(fileWork)
	if !strings.Contains(want, "./open/d/f/b f") {
		t.Fatalf("the script stopped early:\n%s", want)
	}
	eachMode(t, confinedModes, func(_ *testing.T, w *world) { w.protect().prints(fileWork, want) })
}

// With a hidden file in the workspace the broker opens every file, so it must refuse what Landlock would.
func TestBrokerGrantsNothingMore(t *testing.T) {
	w := newWorld(t, sandbox.Reduced)
	w.write(w.home+"/tools/tool", "tool")
	w.link("/proc/self", "self")
	w.rule(sandbox.Read, w.home+"/tools").protect()
	key, tool := "$REAL_HOME/.ssh/key", "$REAL_HOME/tools/tool"
	w.refuses("cat "+key, "cat /proc/self/root"+key, "cat ../../.ssh/key", "ln "+key+" l", "mv "+key+" l", "rm "+key,
		"echo >"+tool, "echo 3<"+tool+" >/dev/fd/3", "ln "+tool+" l", "mv main.go "+tool, "touch $REAL_HOME/new", "mkdir ../new",
		"ln -s x ../new", "mv $PWD $TMPDIR", "truncate -s0 "+tool, "cat self/maps", "cat self/environ", "cat self/fd/0",
		"cat /proc/$PPID/maps", "cat /proc/$PPID/fd/0", "echo x >/proc/self/comm", fmt.Sprintf("cat /proc/%d/environ", os.Getpid()))
	w.prints("mkdir -p $REAL_HOME/tools && rm -f $REAL_HOME/tools/missing", "")
	w.prints("$SELF probe race-open app/.enx app/.env", "ok")
	w.holds(w.home+"/tools/tool", "tool")
	w.holds(w.home+"/.ssh/key", "secret")
}

func TestAttributesOutsideStay(t *testing.T) {
	w := newWorld(t, sandbox.Reduced).start()
	w.link(w.home+"/.ssh/key", "key")
	w.refuses("chmod 666 key", "chmod 700 $REAL_HOME", "touch -c key", "chown $(id -u) key")
	w.prints("chmod 600 main.go && touch main.go && touch -h key", "")
}

func TestSignalsStayInside(t *testing.T) {
	outsider := exec.Command("sleep", "600")
	outsider.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	testenv.Must(t, outsider.Start())
	defer outsider.Wait()         //nolint:errcheck // it is killed
	defer outsider.Process.Kill() //nolint:errcheck // it is running
	w := newWorld(t, sandbox.Reduced).start()
	w.refuses(fmt.Sprint("kill -CONT ", outsider.Process.Pid), fmt.Sprint("kill -CONT -", outsider.Process.Pid))

	server := w.spawn("echo $$; exec sleep 600")
	w.extend(sandbox.Read, w.home)
	w.prints("kill -TERM -"+server.line(), "")
	server.rest()
}

func TestSocketsStayOnLoopback(t *testing.T) {
	w := newWorld(t, sandbox.Reduced).start()
	address := netip.MustParseAddrPort(w.spawn("exec $SELF probe serve tcp :0").line())
	if !address.Addr().IsLoopback() {
		t.Errorf("a server for any address listens on %v", address)
	}
	w.prints("$SELF probe listen-unbound; $SELF probe rebind", "[127 0 0 1]ok\nok")
	w.prints(fmt.Sprint("$SELF probe race-connect ", address, " ", hostServer(t, "tcp", "127.0.0.1:0")), "ok")
	for _, kind := range [][2]int{{unix.SOCK_DGRAM, 0}, {unix.SOCK_STREAM, unix.IPPROTO_MPTCP}, {unix.SOCK_STREAM, unix.IPPROTO_SCTP}} {
		w.prints(fmt.Sprint("$SELF probe call ", unix.SYS_SOCKET, unix.AF_INET, kind[0], kind[1]), "EAFNOSUPPORT")
	}
	w.prints(fmt.Sprint("$SELF probe call ", unix.SYS_SENDMSG, 1, 0, unix.MSG_FASTOPEN), unix.ErrnoName(unix.EOPNOTSUPP))
}

func TestAPortIsTheBoxsOnlyWhileItListens(t *testing.T) {
	w := newWorld(t, sandbox.Reduced).start()
	server := w.spawn("exec $SELF probe serve tcp 127.0.0.1:0")
	address := server.line()
	testenv.Must(t, server.Kill())
	w.cannotFetch("tcp", hostServer(t, "tcp", address))
}

func TestCommandsEndWithACrashedSupervisor(t *testing.T) {
	w := newWorld(t, sandbox.Reduced).start()
	j := w.spawn("echo $PPID; " + daemons + "; sleep 600")
	var supervisor int
	_, err := fmt.Sscan(j.line(), &supervisor)
	testenv.Must(t, err)
	j.line()
	testenv.Must(t, syscall.Kill(supervisor, syscall.SIGKILL))
	_, err = j.Wait()
	fails(t, err, sandbox.ErrClosed)
	if err := w.Close(); err == nil {
		t.Error("the crash went unreported")
	}
	j.rest()
}

// rerun runs some of these tests again in a new process, which start starts.
func rerun(t *testing.T, pattern, role string, start func(*exec.Cmd) error) {
	t.Helper()
	self, err := os.Executable()
	testenv.Must(t, err)
	var out bytes.Buffer
	cmd := exec.Command(self, "-test.run", pattern, "-test.timeout=5m")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "TEST_ROLE="+role), &out, &out
	testenv.Must(t, start(cmd))
	if err := cmd.Wait(); err != nil || strings.Contains(out.String(), "no tests to run") {
		t.Errorf("%v\n%s", err, &out)
	}
}

func TestOtherMachines(t *testing.T) {
	switch role := os.Getenv("TEST_ROLE"); role {
	case "":
	case "user":
		return
	default:
		checkMachine(t, role)
		return
	}
	newWorld(t, sandbox.Reduced).start()
	const reducedTests = "^Test(OtherMachines|Listen|DevServer|Host|Sockets|APort|Protection|Brokered)/^reduced$"
	for name, m := range map[string]struct {
		sandboxtest.Machine
		pattern string
	}{
		"ubuntu":      {sandboxtest.Ubuntu(), "^TestOtherMachines$"},
		"container":   {sandboxtest.Container(), reducedTests},
		"no broker":   {sandboxtest.NoBroker(), "^Test(OtherMachines|Grants|Kill)/^reduced$"},
		"no Landlock": {sandboxtest.NoLandlock(), "^TestOtherMachines$"},
	} {
		t.Run(name, func(t *testing.T) {
			rerun(t, m.pattern, name, func(cmd *exec.Cmd) error { return m.Do(cmd.Start) })
		})
	}
}

func checkMachine(t *testing.T, name string) {
	_, err := sandbox.Start(newWorld(t, sandbox.Full).plan)
	fails(t, err, sandbox.ErrUnavailable)
	w := newWorld(t, sandbox.Reduced)
	if name == "no Landlock" {
		_, err := sandbox.Start(w.plan)
		if fails(t, err, sandbox.ErrUnavailable); !strings.Contains(err.Error(), "lsm=") {
			t.Errorf("%v names no fix", err)
		}
		return
	}
	w.protect().refuses("cat $REAL_HOME/.ssh/key", "touch $REAL_HOME/new")
	w.cannotFetch("tcp", hostServer(t, "tcp", "127.0.0.1:0"))
	report := sandbox.Describe(sandbox.Reduced)
	for kind, script := range map[sandbox.Kind]string{
		sandbox.HidesFiles: "cat app/.env", sandbox.ProtectsFiles: "echo >.git/config", sandbox.ConfinesMetadata: "chmod 700 $REAL_HOME",
	} {
		if _, code := w.run(script); report.Holds(kind) != (code != 0) || report.Holds(kind) == (name == "no broker") {
			t.Errorf("%s: exit %d, but the report is %+v", script, code, report)
		}
	}
}

func TestAsAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 || os.Getenv("TEST_ROLE") != "" {
		return
	}
	const nobody = 65534
	dir, err := os.MkdirTemp("/tmp", "kilogo")
	testenv.Must(t, err)
	defer os.RemoveAll(dir)
	testenv.Need(t, os.Chown(dir, nobody, nobody) == nil, "a second user")
	binary, err := os.ReadFile("/proc/self/exe")
	testenv.Must(t, err)
	testenv.Must(t, os.WriteFile(dir+"/test", binary, 0o755))
	rerun(t, "^Test", "user", func(cmd *exec.Cmd) error {
		cmd.Path, cmd.Dir, cmd.Env = dir+"/test", dir, append(cmd.Env, "TMPDIR="+dir)
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		return cmd.Start()
	})
}
