// Package seatbelt writes the profile under which macOS runs a sandbox. It builds on every system,
// so that it can be tested on any.
package seatbelt

import (
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"
)

//go:embed base.sb
var base string

const hostNetwork = `(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket (socket-domain AF_SYSTEM) (socket-domain AF_ROUTE))
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd"
  "com.apple.SystemConfiguration.DNSConfiguration" "com.apple.networkd"))
`

// Path gives or refuses access to a path without links, and to all beneath it.
type Path struct {
	Name        string
	Read, Write bool
}

// Profile is what is allowed beyond the least that programs need.
type Profile struct {
	Paths       []Path // the deepest decides
	Ports       []int  // of loopback, to connect to
	HostNetwork bool
}

// Arguments returns the options for sandbox-exec. Paths travel as parameters, so no name in a
// repository can become part of the profile's text.
func (p Profile) Arguments() []string {
	text := new(strings.Builder)
	text.WriteString(base)
	var definitions []string
	parameter := func(name string) string {
		definitions = append(definitions, fmt.Sprintf("-DP%d=%s", len(definitions), name))
		return fmt.Sprintf(`(param "P%d")`, len(definitions)-1)
	}
	verb := map[bool]string{true: "allow", false: "deny"}
	// The last rule that matches decides, and a folder sorts before what is in it.
	paths := slices.SortedStableFunc(slices.Values(p.Paths), func(a, b Path) int { return strings.Compare(a.Name, b.Name) })
	pinned := map[string]bool{"/": true}
	for _, r := range paths {
		fmt.Fprintf(text, "(%[2]s file-read* (subpath %[1]s))\n(%[3]s file-write* (subpath %[1]s))\n"+
			"(%[3]s network-bind network-inbound (local unix-socket (subpath %[1]s)))\n"+
			"(%[3]s network-outbound (remote unix-socket (subpath %[1]s)))\n", parameter(r.Name), verb[r.Read], verb[r.Write])
	}
	// Rules go by name, so renaming a folder would take what is in it out of their reach.
	for _, r := range paths {
		for name := r.Name; !pinned[name]; name = path.Dir(name) {
			pinned[name] = true
			fmt.Fprintf(text, "(deny file-write-unlink (require-all (vnode-type DIRECTORY) (literal %s)))\n", parameter(name))
		}
	}
	for _, port := range p.Ports {
		fmt.Fprintf(text, "(allow network-outbound (remote ip \"localhost:%d\"))\n", port)
	}
	if p.HostNetwork {
		text.WriteString(hostNetwork)
	}
	return append([]string{"-p", text.String()}, definitions...)
}
