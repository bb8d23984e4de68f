package limits_test

import (
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

var slow = flag.Bool("slow", false, "also cross the limits that take minutes to reach")

func onlyIfAsked(t *testing.T) {
	if !*slow {
		t.Skip("it takes minutes; pass -slow")
	}
}

func TestSlowLimitsHoldUnderACap(t *testing.T) {
	onlyIfAsked(t)
	read := func(name string, texts ...string) crossing {
		return crossing{goesOn: true, model: calls("read", `{"filePath": "`+name+`"}`, texts...)}
	}
	tryAll(t, []crossing{
		{
			name: "time of a setup script", given: given(repository, file(".kilo/setup-script", "sleep 600")),
			args: words{"worktree", "create", "w"}, says: words{"within 5m", "the worktree is kept"},
		},
		{
			name: "time of a formatter", goesOn: true, model: calls("write", `{"filePath": "a.toy", "content": "x"}`, "Wrote a.toy", "within 30000 ms"),
			given: given(settings(`{"formatter": {"f": {"command": ["sh", "-c", "sleep 600"], "extensions": [".toy"]}}}`)),
		},
		{
			name: "time of a command, by default", goesOn: true, model: calls("bash", `{"command": "sleep 600"}`, "timed out after 120000 ms"),
		},
		{
			name: "a handshake with the proxy", goesOn: true, given: given(needs("bash")),
			model: calls("bash", `{"command": "p=${HTTP_PROXY%/}; exec 3<>/dev/tcp/127.0.0.1/${p##*:} && cat <&3 && echo closed-$((1+1))"}`, "closed-2"),
		},
		read("a.pdf", "60 s").with("time of a document", file("a.pdf", "%PDF-1.4\n"), program("pdftotext", "sleep 600")),
		read("a.docx", "Start", "256 MiB").with("XML of a document", wordFile(body+"</w:p>", "<w:p>"+strings.Repeat(" ", mib)+"</w:p>", 257)),
		read("a.xlsx", "64 MiB").with("strings of a workbook", func(t *testing.T, r *rig.Rig) {
			r.Write("a.xlsx", rig.Workbook(t, "", strings.Repeat("<si><t>"+strings.Repeat("x", mib)+"</t></si>", 65)))
		}),
		{
			name: "files of the index", args: words{"index", "build"}, says: words{"more than 300000 files"},
			given: given(entries(func(path string) error { return os.WriteFile(path, nil, 0o600) })),
		},
		{
			name: "folders of a workspace", args: words{"sandbox", "exec", "true"}, says: words{"300000"},
			given: given(entries(func(path string) error { return os.Mkdir(path, 0o700) })),
		},
	})
}

func TestSlowRequestIsEnded(t *testing.T) {
	onlyIfAsked(t)
	t.Parallel()
	r := rig.New(t)
	r.Script("")
	request := r.Serve().Request("POST /session", "")
	conn, err := net.Dial("tcp", request.URL.Host)
	testenv.Must(t, err)
	defer conn.Close()
	testenv.Must(t, conn.SetDeadline(time.Now().Add(timeCap())))
	fmt.Fprintf(conn, "POST /session HTTP/1.1\r\nHost: %s\r\nAuthorization: %s\r\nContent-Type: application/json\r\nContent-Length: 9\r\n\r\n{", request.URL.Host, request.Header.Get("Authorization"))
	if reply, err := io.ReadAll(conn); err != nil || !strings.Contains(string(reply), "timeout") {
		t.Errorf("got %q, %v", reply, err)
	}
}

func (c crossing) with(name string, makers ...maker) crossing {
	c.name, c.given = name, makers
	return c
}

// program is one of the user's own, first on PATH.
func program(name, script string) maker {
	return func(_ *testing.T, r *rig.Rig) {
		dir := filepath.Join(r.Base, "bin")
		r.Program(filepath.Join(dir, name), script)
		r.Config(rig.JSON(map[string]any{"sandbox": map[string]any{"readable_paths": words{dir}}}))
		r.Env = append(r.Env, "PATH="+dir+":"+os.Getenv("PATH"))
	}
}

// entries makes a little over 300,000.
func entries(create func(path string) error) maker {
	return func(t *testing.T, r *rig.Rig) {
		for i := range 301 {
			dir := r.Path(fmt.Sprint("d", i))
			testenv.Must(t, os.Mkdir(dir, 0o700))
			for j := range 1000 {
				testenv.Must(t, create(fmt.Sprint(dir, "/", j)))
			}
		}
	}
}
