package workspace

// Wait returns the program's exit code, once all that it wrote to its standard error has been read.
func (p *Piped) Wait() (int, error) {
	<-p.exited
	return p.process.Wait()
}
