package egress

import (
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"kilogo/internal/testenv"
)

func BenchmarkDownload(b *testing.B) {
	const size, gigabit = 128 << 20, 125e6 // bytes, and bytes a second
	for _, pace := range []string{"unthrottled", "1Gbit"} {
		r := newRig(b, Options{}, "good.test:81")
		direct := r.serve(publicIP+":81", func(conn net.Conn) {
			chunk := make([]byte, 256<<10)
			_, _ = conn.Read(chunk)
			fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\nConnection: close\r\n\r\n", size)
			for start, sent := time.Now(), 0; sent < size; sent += len(chunk) {
				if pace == "1Gbit" {
					time.Sleep(time.Until(start.Add(time.Duration(float64(sent) / gigabit * 1e9))))
				}
				_, _ = conn.Write(chunk)
			}
		})
		const request = "GET http://good.test:81/ HTTP/1.1\r\nHost: good.test\r\n\r\n"
		for _, way := range []struct{ name, address, prelude string }{
			{"direct", direct, ""}, {"tunnel", r.addr, connectTo("good.test:81")}, {"forward", r.addr, ""},
		} {
			b.Run(pace+"/"+way.name, func(b *testing.B) {
				b.SetBytes(size)
				buffer := make([]byte, size/512)
				for b.Loop() {
					conn := send(b, way.address, way.prelude+request)
					if way.prelude != "" {
						conn.status()
					}
					contains(b, conn.status(), " 200 ")
					for range 512 {
						_, err := io.ReadFull(conn.in, buffer)
						testenv.Must(b, err)
					}
					conn.Close()
				}
			})
		}
	}
}

// BenchmarkOpenConnections reports the memory of the whole process, with the clients and the server.
func BenchmarkOpenConnections(b *testing.B) {
	const connections, size = 500, 256 << 10
	r := newRig(b, Options{}, "good.test")
	payload := []byte(hello("good.test", 9999) + strings.Repeat("x", size))
	r.serve(publicIP+":443", func(conn net.Conn) {
		_, _ = io.CopyN(io.Discard, conn, int64(len(payload)))
		_, _ = conn.Write(payload)
		_, _ = conn.Read(make([]byte, 1))
	})
	for b.Loop() {
		var open []rawConn
		for range connections {
			conn := r.open("good.test:443")
			_, _ = conn.Write(payload)
			_, err := conn.in.Discard(len(payload))
			testenv.Must(b, err)
			open = append(open, conn)
		}
		status, err := os.ReadFile("/proc/self/status")
		if err != nil {
			b.Skip("needs /proc")
		}
		var kilobytes float64
		_, resident, _ := strings.Cut(string(status), "VmRSS:")
		_, err = fmt.Sscan(resident, &kilobytes)
		testenv.Must(b, err)
		b.ReportMetric(kilobytes*1024/1e6, "MB-resident")
		for _, conn := range open {
			conn.Close()
		}
	}
}
