//go:build linux || darwin

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"sync"
	"syscall"
	"testing"
)

func TestErrorsKeepTheirKind(t *testing.T) {
	for _, kind := range append(knownErrors(), syscall.EROFS) {
		sent := fmt.Errorf("wrapped: %w", kind)
		if got := (&fields{rest: message{}.error(sent)}).error(); !errors.Is(got, kind) || got.Error() != sent.Error() {
			t.Errorf("%v arrived as %v", sent, got)
		}
	}
}

// Whatever decodes as a plan encodes to the same plan, and nothing panics or allocates beyond its size.
func FuzzPlan(f *testing.F) {
	f.Add([]byte(message{}.plan(Plan{Mode: Full, Rules: []Rule{{"/a\xff", Cache, "/b"}}, Env: []string{"A=b"}, HostNetwork: true, Limits: Limits{1, 1 << 40}})))
	f.Add([]byte(message{}.string("full").int(1 << 40)))
	f.Fuzz(func(t *testing.T, data []byte) {
		_ = (&fields{rest: data}).error()
		first := &fields{rest: data}
		plan := first.plan()
		second := &fields{rest: message{}.plan(plan)}
		if again := second.plan(); first.err == nil && (second.err != nil || !reflect.DeepEqual(plan, again)) {
			t.Errorf("%+v became %+v (%v)", plan, again, second.err)
		}
	})
}

// recordedFiles notes what it is asked to do, as the request for it.
type recordedFiles struct{ asked message }

func (r *recordedFiles) note(m message) error { r.asked = m; return syscall.ENOENT }

func (r *recordedFiles) Open(path string) (*os.File, error) {
	return nil, r.note(request(opOpen).string(path))
}

func (r *recordedFiles) Resolve(path string) (string, error) {
	return "", r.note(request(opResolve).string(path))
}

func (r *recordedFiles) WriteFile(path string, data []byte) error {
	return r.note(request(opWrite).string(path).bytes(data))
}

func (r *recordedFiles) Rename(from, to string) error {
	return r.note(request(opRename).string(from).string(to))
}

func (r *recordedFiles) Remove(path string) error { return r.note(request(opRemove).string(path)) }

// Every request gets one answer, and one that is cut short, such as half a write, is not acted on.
func FuzzFileRequests(f *testing.F) {
	write := request(opWrite).string("/a").bytes(make([]byte, 2000))
	for _, m := range []message{write, write[:1000], request(opRename).string("/a"), request(opSpawn), {}} {
		f.Add([]byte(m))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		ours, theirs, err := socketPair()
		if err != nil {
			t.Fatal(err)
		}
		defer ours.Close()
		files, lock := &recordedFiles{}, new(sync.Mutex)
		var served sync.WaitGroup
		served.Go(func() { (&channel{file: theirs}).serve(fileServer{files, lock}.handle) })
		_, _, err = (&channel{file: ours}).call(data)
		ours.Close()
		served.Wait()
		if want := map[bool]error{true: errMalformed, false: syscall.ENOENT}[files.asked == nil]; !errors.Is(err, want) || len(files.asked) > len(data) {
			t.Errorf("%q: asked for %q, answered %v", data, files.asked, err)
		}
	})
}
