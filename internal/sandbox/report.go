package sandbox

// Report says what a mode enforces on this machine.
type Report struct {
	Mechanism  string // what does the work, with its version
	Guarantees []Guarantee
}

// Guarantee is one thing that commands cannot do.
type Guarantee struct {
	Kind  Kind
	Holds bool
	Note  string // what is different here, or why it does not hold
}

// Kind names a guarantee in words that can be shown.
type Kind string

// The guarantees.
const (
	ConfinesFiles    Kind = "files outside the rules cannot be read or written"
	ConfinesMetadata Kind = "their modes and times cannot be changed"
	ConcealsNames    Kind = "their names and sizes cannot be seen"
	HidesFiles       Kind = "hidden files in the workspace cannot be read"
	ProtectsFiles    Kind = "protected files in the workspace cannot be changed"
	ConfinesNetwork  Kind = "only granted hosts can be reached"
	ConfinesSockets  Kind = "the Unix sockets of other programs cannot be reached"
	ConfinesSignals  Kind = "other programs cannot be signalled"
	EndsProcesses    Kind = "no process outlives the session"
	LimitsProcesses  Kind = "the number of processes is limited"
)

// Holds reports whether a guarantee holds.
func (r Report) Holds(kind Kind) bool {
	for _, g := range r.Guarantees {
		if g.Kind == kind {
			return g.Holds
		}
	}
	return false
}

// Describe probes the machine, and reports what holds in a mode if Start accepts it.
func Describe(mode Mode) Report {
	if mode == Off {
		return Report{Mechanism: "none"}
	}
	return describeConfined(mode)
}

// newReport lists every guarantee. Those that are not among the exceptions hold.
func newReport(mechanism string, exceptions ...Guarantee) Report {
	r := Report{Mechanism: mechanism}
	for _, kind := range []Kind{
		ConfinesFiles, ConfinesMetadata, ConcealsNames, HidesFiles, ProtectsFiles,
		ConfinesNetwork, ConfinesSockets, ConfinesSignals, EndsProcesses, LimitsProcesses,
	} {
		g := Guarantee{Kind: kind, Holds: true}
		for _, exception := range exceptions {
			if exception.Kind == kind {
				g = exception
			}
		}
		r.Guarantees = append(r.Guarantees, g)
	}
	return r
}
