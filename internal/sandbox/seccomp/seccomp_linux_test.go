package seccomp

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"golang.org/x/net/bpf"
)

// Random rules, assembled and run by an independent interpreter, decide as they read.
func TestProgramsDecideAsTheirRules(t *testing.T) {
	const arch = 7
	random := rand.New(rand.NewPCG(1, 2))
	small := func() uint32 { return random.Uint32N(4) }
	for range 300 {
		var rules []Rule
		for i := range random.IntN(12) {
			rule := On(uintptr(small()), Verdict(100+i))
			for range small() {
				test := Masked(random.IntN(6), small(), small())
				rule.tests = append(rule.tests, []Test{test, test.Not(), test.High()}[random.IntN(3)])
			}
			rules = append(rules, rule)
		}
		var program []bpf.Instruction
		for _, f := range assemble(arch, rules) {
			program = append(program, bpf.RawInstruction{Op: f.Code, Jt: f.Jt, Jf: f.Jf, K: f.K}.Disassemble())
		}
		machine, err := bpf.NewVM(program)
		if err != nil {
			t.Fatal(err)
		}
		run := func(words [16]uint32) Verdict {
			data, _ := binary.Append(nil, binary.BigEndian, words) // as the interpreter loads them
			verdict, err := machine.Run(data)
			if err != nil {
				t.Fatal(err)
			}
			return Verdict(verdict)
		}
		for range 30 {
			var words [16]uint32
			for i := range words {
				words[i] = small()
			}
			words[offsetArch/4] = arch
			if got, want := run(words), firstMatch(rules, words); got != want {
				t.Fatalf("%+v on %v: got %d, want %d", rules, words, got, want)
			}
		}
		const x32Call = 0x40000001
		if run([16]uint32{x32Call, arch}) != Absent || run([16]uint32{1, arch + 1})>>31 != 1 {
			t.Fatal("a call of another ABI is let through")
		}
	}
}

func firstMatch(rules []Rule, words [16]uint32) Verdict {
	for _, r := range rules {
		holds := uintptr(words[offsetCall]) == r.call
		for _, t := range r.tests {
			holds = holds && (words[t.offset/4]&t.mask == t.value) == t.equal
		}
		if holds {
			return r.verdict
		}
	}
	return Allow
}
