package egress

import (
	"net/netip"
	"strings"
	"testing"
)

var spellings = map[string]string{
	"Example.ORG.": "example.org", "example.org.:0443": "example.org:443", "*.Example.org:22": "*.example.org:22",
	"bücher.example": "xn--bcher-kva.example", "example。org": "example.org", "r3---a_b.example.org": "r3---a_b.example.org", "intranet": "intranet",
	"10.0.0.5:5432": "10.0.0.5:5432", "2001:DB8::1": "2001:db8::1", "[2001:db8::1]": "2001:db8::1", "[2001:db8::1]:22": "[2001:db8::1]:22", "::ffff:10.0.0.5": "10.0.0.5",
	"LOCALHOST:80": "localhost:80", "127.0.0.1:5432": "localhost:5432", "[::1]:5432": "localhost:5432",
}

func TestParseHost(t *testing.T) {
	for entry, want := range spellings {
		if got := hosts(t, entry)[0].String(); got != want {
			t.Errorf("%q became %q, want %q", entry, got, want)
		}
	}
	for entry, want := range map[string]string{
		"https://u:hunter2@example.org": "write only the host", "10.0.0.0/8": "address range", "*": "sandbox.network", "a.*.org": "can only stand first",
		"*example.org": "can only stand first", "*.10.0.0.1": "needs a domain", "localhost": "localhost:5432", "example.org:": "port", "example.org:0": "port",
		"example.org:65536": "port", "a:1:2": "IPv6", "": "not a host name", "a b": "not a host name", "a,b": "not a host name", "\xa7": "not a host name", "a..b": "not a host name", ".example.org": "not a host name",
		"a\x00.org": "not a host name", strings.Repeat("a", 64) + ".org": "not a host name", "2130706433": "four decimal", "127.1": "four decimal", "0x7f000001": "four decimal", "fe80::1%eth0": "zone",
	} {
		if _, err := ParseHost(entry); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want an error about %q", entry, err, want)
		}
	}
}

func TestCovers(t *testing.T) {
	for pair, want := range map[string]bool{
		"a.test a.test:443": true, "a.test a.test:80": true, "a.test a.test:22": false, "a.test:443 a.test:80": false, "a.test:443 a.test": false,
		"a.test x.a.test": false, "a.test *.a.test": false, "*.a.test a.test": false, "*.a.test y.x.a.test:443": true, "*.a.test xa.test": false, "*.a.test *.x.a.test": true,
	} {
		if list := hosts(t, strings.Fields(pair)...); list[0].Covers(list[1]) != want {
			t.Errorf("%s: got %v", pair, !want)
		}
	}
}

func TestIsPublic(t *testing.T) {
	for want, addrs := range map[bool]string{
		true: "1.2.3.4 172.32.0.1 100.128.0.1 223.255.255.1 2600::1 ::ffff:1.2.3.4 64:ff9b::1.2.3.4",
		false: "0.0.0.0 10.1.1.1 100.64.0.1 127.0.0.2 169.254.0.1 172.31.0.1 192.0.0.1 192.168.0.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 " +
			"::ffff:10.0.0.1 ::ffff:0:10.0.0.1 64:ff9b::127.0.0.1 64:ff9b:1::1 2002:a00:1:: 2001::1 2001:db8::1 fc00::1 fe80::1%eth0 fec0::1 ff02::1",
	} {
		for addr := range strings.FieldsSeq(addrs) {
			if isPublic(netip.MustParseAddr(addr)) != want {
				t.Errorf("%s: got %v", addr, !want)
			}
		}
	}
}

func FuzzParseHost(f *testing.F) {
	for entry := range spellings {
		f.Add(entry)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		if host, err := ParseHost(entry); err == nil {
			again, err := ParseHost(host.String())
			if again != host || strings.ContainsFunc(host.Name, func(c rune) bool { return c <= ' ' || c > 'z' || c == '/' }) {
				t.Errorf("%q became %+v, and then %+v, %v", entry, host, again, err)
			}
		}
	})
}
