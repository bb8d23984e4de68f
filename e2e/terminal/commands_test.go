//go:build unix

package terminal

import (
	"strings"
	"testing"
)

func TestKilosOtherCommandsSayWhatToUse(t *testing.T) {
	w := newWindow(t, "")
	w.Write(w.Home+"/.config/kilogo/command/share-notes.md", "Share the notes.")
	w.launch("--prompt", "/vim").await("no command /vim; /editor", "sandbox on")
	for _, name := range strings.Fields("share unshare remote process memory indexing goal resume-claude resume-codex") {
		w.press("C-u").write("/" + name).awaitDraft("❯ /" + name).press("Enter").await("no command /" + name + ";")
	}
	w.press("C-u").send("/cost").await("tokens in")
	w.send("/profile").await("auth login kilo")
	if len(w.Model.Requests()) > 0 || strings.Contains(w.history(), "type / to see") {
		t.Errorf("the model got %d requests, after:\n%s", len(w.Model.Requests()), w.history())
	}
}

func TestMessageForAnUnknownAgentWaits(t *testing.T) {
	w := newWindow(t, "say Done.").launch("--agent", "pln", "--prompt", "look only").await("no agent pln").awaitDraft("❯ look only")
	w.write(", please").awaitDraft("❯ look only, please").press("Enter").await("Done.")
	if got := lastRequest(w); len(w.Model.Requests()) != 1 || !strings.Contains(got, "look only, please") {
		t.Errorf("the model got %d requests, the last with %q", len(w.Model.Requests()), got)
	}
}

func TestASessionWhoseAgentIsGoneGoesOn(t *testing.T) {
	w := newWindow(t, "say One.\nsay Two.\nsay Three.")
	w.Config(`{"agent": {"scribe": {"prompt": "You keep the manual."}}}`)
	w.Run("run", "--agent", "scribe", "go").OK()
	w.Config(`{}`)
	w.start("--continue").send("go on").await("Two.", idle).send("more").await("Three.")
}

func TestNestedCommandWaitsForTheTurn(t *testing.T) {
	w := newWindow(t, "stall")
	w.Write(w.Home+"/.config/kilogo/command/git/commit.md", "Commit it.")
	w.start().send("go").await("esc interrupts").send("/git/commit now").await("Queued: /git/commit now")
}

func TestVariantsAndCostAlert(t *testing.T) {
	w := newWindow(t, "say Cold.")
	w.Config(`{"provider": {"fake": {"models": {"model": {"cost": {"input": 1000, "output": 1000}, "variants": {"cold": {"temperature": 0.125}}}}}}}`)
	w.start().send("/cost-alert NaN").await("write an amount").send("/cost-alert $0.01").await("told at $0.010")
	w.send("/variants").await(". cold").press("Up", "Enter").await("fake/model cold")
	if w.send("go").await("Cold.", "your alert was at $0.010"); !strings.Contains(string(w.Model.Requests()[0].Body), "0.125") {
		t.Error("the variant's options were not sent")
	}
}

func TestWorktree(t *testing.T) {
	w := newWindow(t, "call bash {\"command\": \"git branch --show-current > branch; cat branch\"}\nexpect side\nsay There.")
	w.Git("init")
	w.Git("commit", "--allow-empty", "-m", "first")
	w.start("--worktree", "side").send("go").await("There.")
	if status := w.Git("status", "--porcelain"); status != "" {
		t.Errorf("the main checkout changed: %s", status)
	}
}

func TestBrokenConfigurationLeavesNoFrame(t *testing.T) {
	w := newWindow(t, "")
	w.Config(`{"model": `)
	if shown := w.launch().await("error:", "exit 1, modes same").history(); strings.Contains(shown, idle) {
		t.Error(shown)
	}
}
