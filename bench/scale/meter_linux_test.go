// Package scale times each tool through each interface, and each command, at a usual size and at
// ten times that. docs/performance.md has the method.
package scale

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == serveMCP {
		runLocalMCP(os.Args[2])
		return
	}
	os.Exit(rig.Main(m))
}

func BenchmarkScale(b *testing.B) {
	slog.SetLogLoggerLevel(slog.LevelWarn) // the ACP library logs the end of each connection
	var projects []func(*testing.B) project
	for _, size := range []int{1, 10} {
		r := rig.New(b)
		var filled sync.Once
		projects = append(projects, func(b *testing.B) project {
			p := project{r.In(b), b, size}
			filled.Do(p.fill)
			return p
		})
	}
	var ofTurns, ofCommands table
	row := func(into *table, name, column string, measure func(project) cost) {
		b.Run(name+"/"+column, func(b *testing.B) {
			var sums [2]cost
			both := []project{projects[0](b), projects[1](b)}
			for b.Loop() {
				for i, p := range both {
					p.reset()
					spent := measure(p)
					sums[i] = cost{sums[i].elapsed + spent.elapsed, sums[i].cpu + spent.cpu}
				}
			}
			for i, size := range []string{"1x", "10x"} {
				b.ReportMetric(sums[i].elapsed.Seconds()*1000/float64(b.N), "ms-"+size)
				b.ReportMetric(sums[i].cpu.Seconds()*1000/float64(b.N), "cpu-ms-"+size)
			}
			b.ReportMetric(float64(sums[1].elapsed)/float64(sums[0].elapsed), "ratio")
			b.ReportMetric(float64(sums[1].cpu)/float64(sums[0].cpu), "cpu-ratio")
			b.ReportMetric(0, "ns/op") // which would count the preparation
			into.add(name, column, sums[0].elapsed/time.Duration(b.N), sums[1].elapsed/time.Duration(b.N))
		})
	}
	for _, turn := range turns {
		for _, front := range fronts {
			row(&ofTurns, turn.name, front.name, func(p project) cost { return turn.measure(p, front.open) })
		}
	}
	for _, command := range slices.Concat(commands, ofAccounts, ofServers) {
		row(&ofCommands, command.name, "cli", command.measure)
	}
	fmt.Print(ofTurns.markdown("Turn"), ofCommands.markdown("Command"))
}

type cost struct{ elapsed, cpu time.Duration }

func (p project) timed(work func()) cost {
	before, start := p.cpuBelow(), time.Now()
	work()
	elapsed := time.Since(start)
	return cost{elapsed, p.cpuBelow() - before}
}

// cpuBelow is the CPU time of all that this process has started, running or ended.
func (p project) cpuBelow() time.Duration {
	var ended unix.Rusage
	testenv.Must(p.b, unix.Getrusage(unix.RUSAGE_CHILDREN, &ended))
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		p.b.Skip("this kernel does not list a process's children")
	}
	return time.Duration(ended.Utime.Nano()+ended.Stime.Nano()) + cpuOfChildren(os.Getpid())
}

func cpuOfChildren(parent int) (total time.Duration) {
	const tick, childUser, childSystem, processClock = 10 * time.Millisecond, 13, 14, 2
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent)) // the pattern is sound
	for _, list := range lists {
		children, _ := os.ReadFile(list) // a thread may have ended
		for child := range strings.FieldsSeq(string(children)) {
			pid, _ := strconv.Atoi(child)
			var own unix.Timespec
			stat, err := os.ReadFile("/proc/" + child + "/stat")
			if err != nil || unix.ClockGettime(int32(^pid<<3|processClock), &own) != nil {
				continue
			}
			fields := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:]))
			user, _ := strconv.Atoi(fields[childUser])
			system, _ := strconv.Atoi(fields[childSystem])
			total += time.Duration(own.Nano()) + time.Duration(user+system)*tick + cpuOfChildren(pid)
		}
	}
	return total
}
