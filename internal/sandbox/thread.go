//go:build linux || darwin

package sandbox

import "runtime"

// thread is a system thread with rights of its own. Linux keeps the root folder, capabilities,
// Landlock and seccomp for each thread, and children inherit those of the one that forks.
type thread struct {
	work chan func()
	done chan struct{}
}

func startThread(confine func() error) (*thread, error) {
	t := &thread{work: make(chan func()), done: make(chan struct{}, 1)}
	confined := make(chan error)
	onDisposableThread(func() {
		err := confine()
		if confined <- err; err != nil {
			return
		}
		for work := range t.work {
			work()
			t.done <- struct{}{}
		}
	})
	if err := <-confined; err != nil {
		return nil, err
	}
	return t, nil
}

func (t *thread) run(work func()) {
	t.work <- work
	<-t.done
}

// finishWith gives the thread its last work, and does not wait for it.
func (t *thread) finishWith(work func()) {
	t.work <- work
	t.stop()
}

func (t *thread) stop() { close(t.work) }

// onDisposableThread starts do on a thread that nothing else uses, then or later.
func onDisposableThread(do func()) {
	go func() {
		runtime.LockOSThread() // a goroutine that ends while locked ends its thread
		if !isMainThread() {
			do()
			return
		}
		// That one cannot end, and stands for the whole process. Occupy it until another is found.
		defer runtime.UnlockOSThread()
		found := make(chan struct{})
		onDisposableThread(func() { close(found); do() })
		<-found
	}()
}
