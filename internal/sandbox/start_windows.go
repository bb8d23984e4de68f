package sandbox

import "errors"

func startConfined(mode Mode, _ bool, _ planner) (Box, error) {
	return nil, unavailable(mode, errors.ErrUnsupported)
}

func describeConfined(Mode) Report { return Report{Mechanism: "none"} }
