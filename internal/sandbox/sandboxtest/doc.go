// Package sandboxtest makes Linux look, to the programs that a test starts, like a machine on which
// less of the sandbox works. It changes no setting of the machine.
package sandboxtest
