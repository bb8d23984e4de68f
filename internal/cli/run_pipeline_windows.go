package cli

func inTypedPipeline() bool { return false }
