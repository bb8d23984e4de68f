package sandbox

import (
	"fmt"
	"os"
)

func describeConfined(mode Mode) Report {
	if mode == Full {
		return describeFull(landlockABI())
	}
	return describeReduced(probeKernel())
}

func describeFull(abi int) Report {
	mechanism := "namespaces and seccomp"
	if abi >= abiRefer {
		mechanism = fmt.Sprintf("namespaces, seccomp and Landlock %d", abi)
	}
	var exceptions []Guarantee
	if abi < abiUnixSockets {
		exceptions = append(exceptions, Guarantee{ConfinesSockets, true, "except those in folders that commands can see, and before Linux 6.12 the abstract ones of a shared network"})
	}
	if os.Geteuid() == 0 && !kernelAtLeast(6, 14) {
		exceptions = append(exceptions, Guarantee{LimitsProcesses, false, "not for root, before Linux 6.14"})
	}
	return newReport(mechanism, exceptions...)
}

func describeReduced(k kernel) Report {
	exceptions := []Guarantee{
		{ConcealsNames, false, "a command can look up a path that it guesses, and list processes"},
		{ConfinesNetwork, true, "commands have no UDP, and their servers are on the machine's own loopback"},
		{LimitsProcesses, os.Geteuid() != 0, "roughly, and not for root"},
	}
	if k.landlock < abiRefer {
		exceptions = append(exceptions, Guarantee{ConfinesFiles, true, "before Linux 5.19 no file can be renamed into another folder"})
	}
	if k.brokers() {
		return newReport(fmt.Sprintf("Landlock %d and seccomp with a broker", k.landlock), exceptions...)
	}
	why := k.noBroker.Error()
	return newReport(fmt.Sprintf("Landlock %d and seccomp", k.landlock), append(exceptions,
		Guarantee{ConfinesMetadata, false, why},
		Guarantee{HidesFiles, false, "only file tools are kept from them: " + why},
		Guarantee{ProtectsFiles, false, "only file tools are kept from them: " + why},
		Guarantee{ConfinesNetwork, true, "commands have no network at all, not even granted hosts: " + why},
		Guarantee{ConfinesSignals, k.landlock >= abiScopes, "this needs Linux 6.12, or the broker"},
		Guarantee{EndsProcesses, false, "a command that kills both the supervisor and the agent lives on, still confined"},
	)...)
}
