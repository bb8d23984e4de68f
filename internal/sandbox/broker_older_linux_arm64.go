package sandbox

// This architecture has only the calls that end in "at".

func olderOpenCalls() []openCall      { return nil }
func olderAttributeCalls() []pathCall { return nil }
func olderNameCalls() []pathCall      { return nil }
