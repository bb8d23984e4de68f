package egress

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestWaitingConnectionsShareOneQuestion(t *testing.T) {
	for answer, lasts := range map[Answer]time.Duration{Refuse: refusalLasts, Once: onceLasts, Always: 0} {
		synctest.Test(t, func(t *testing.T) {
			var asked atomic.Int32
			reply := make(chan struct{})
			g := &New(Options{Ask: func(_ context.Context, entry Host) Answer {
				if asked.Add(1); entry != (Host{Name: "new.test"}) {
					t.Errorf("asked about %v", entry)
				}
				<-reply
				return answer
			}}).gate
			try := func(port int) {
				if reason := g.admit(t.Context(), Host{Name: "new.test", Port: port}); (reason == "") != (answer != Refuse) {
					t.Errorf("answer %d gave %q", answer, reason)
				}
			}
			var clients sync.WaitGroup
			for _, port := range []int{80, 443, 443} {
				clients.Go(func() { try(port) })
			}
			synctest.Wait()
			close(reply)
			clients.Wait()
			try(443)
			if asked.Load() != 1 {
				t.Errorf("answer %d: asked %d times", answer, asked.Load())
			}
			time.Sleep(max(lasts, refusalLasts) + 1)
			if answer == Always {
				time.Sleep(time.Hour)
			}
			if try(443); (asked.Load() == 1) != (answer == Always) {
				t.Errorf("answer %d: asked %d times in the end", answer, asked.Load())
			}
		})
	}
}

func TestQuestionsAreBoundedAndNeverAboutLinkLocalAddresses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &New(Options{Ask: func(ctx context.Context, _ Host) Answer { <-ctx.Done(); return Refuse }}).gate
		contains(t, g.admit(t.Context(), Host{Name: "169.254.0.1", Port: 80}), "not a granted host")
		for i := range mostQuestions {
			go g.admit(t.Context(), Host{Name: fmt.Sprint("h", i), Port: 443})
		}
		synctest.Wait()
		contains(t, g.admit(t.Context(), Host{Name: "more.test", Port: 443}), "too many")
	})
}

func TestAQuestionIsWithdrawnWhenItNoLongerMatters(t *testing.T) {
	asked, withdrawn := make(chan Host), make(chan Host)
	r := newRig(t, Options{Ask: func(ctx context.Context, entry Host) Answer {
		asked <- entry
		<-ctx.Done()
		withdrawn <- entry
		return Refuse
	}})
	r.serve(publicIP+":22", echoAtEnd)
	for _, request := range []string{connectTo("new.test:22"), "GET http://new.test:22/ HTTP/1.1\r\nHost: x\r\n\r\n"} {
		conn := send(t, r.addr, request)
		<-asked
		conn.Close()
		<-withdrawn
	}
	conn := send(t, r.addr, connectTo("new.test:22"))
	<-asked
	r.expectTraffic(nil, nil)
	r.Grant(hosts(t, "new.test:22")...)
	<-withdrawn
	contains(t, conn.status(), " 200 ")
}
