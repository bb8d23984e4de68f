package sandbox

import "errors"

func startConfined(plan Plan) (Box, error) {
	return nil, unavailable(plan.Mode, errors.ErrUnsupported)
}

func describeConfined(Mode) Report { return Report{Mechanism: "none"} }
