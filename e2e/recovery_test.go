package e2e

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/llmtest"
)

func recoveryPicture(t *testing.T, r *rig.Rig) {
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4))); err != nil {
		t.Fatal(err)
	}
	r.Write("shot.png", picture.String())
}

func recoveryImages(request *llmtest.Request) (count int) {
	for _, message := range request.Messages {
		count += message.Images
	}
	return count
}

func TestRecoveryFromTooManyImagesKeepsTheNewest(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	recoveryPicture(t, r)
	model := r.Script(`
		call read {"filePath": "shot.png"}
		call read {"filePath": "./shot.png"}
		status 400 At least one of the image dimensions exceed max allowed size for many-image requests: 2000 pixels
		expect-anywhere the provider refused
		say Seen.`)
	r.Run("run", "-f", "shot.png", "compare").OK("Seen.", "images are left out")
	if got := recoveryImages(&model.Requests()[3]); got != 2 {
		t.Errorf("%d images were sent, want the user's and the newest", got)
	}
}

func TestRecoveryFromAnImageThatIsAlwaysRefused(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	recoveryPicture(t, r)
	model := r.Script("", llmtest.Options{Next: func(request *llmtest.Request) llmtest.Step {
		if recoveryImages(request) > 0 {
			return llmtest.Step{Status: 500, Body: "image input is not supported - hint: you may need to provide the mmproj"}
		}
		return llmtest.Say("Fine.")
	}})
	r.Run("run", "-f", "shot.png", "what is this?").Fails("image input is not supported")
	r.Run("run", "-c", "never mind").OK("Fine.")
	if got := len(model.Requests()); got != 3 {
		t.Errorf("%d requests, want 3", got)
	}
}

func TestRecoveryFromAContentFilter(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Script(`
		say Hello.
		finish content-filter
		call write {"filePath": "half.txt", "content": "x"}
		status 400 {"error": {"code": "content_filter", "message": "The prompt was filtered."}}
		reject-anywhere touchy
		expect-anywhere Hello.
		say Fine.`)
	r.Run("run", "hello").OK()
	for _, message := range []string{"a touchy matter", "the touchy matter again"} {
		r.Run("run", "-c", message).Fails("kilogo undo --conversation")
		r.Run("undo", "--conversation").OK()
	}
	r.Run("run", "-c", "something else").OK("Fine.")
	if _, err := os.Stat(r.Path("half.txt")); err == nil {
		t.Error("a call of the filtered reply ran")
	}
}

func TestRecoveryAdviceIsACommandThatWorks(t *testing.T) {
	t.Parallel()
	rig.New(t).Run("run", "--continue").Fails(`kilogo run --continue "go on"`)
}

func TestRecoveryFromAClosedPipe(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Script("", limitsForever(func(n int) llmtest.Step { return limitsCommand("echo %d", n) }))
	writer := rig.UnreadPipe(t)
	var stderr bytes.Buffer
	cmd := r.Command("run", "--format", "json", "go")
	cmd.Stdout, cmd.Stderr = writer, &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != 1 || !bytes.Contains(stderr.Bytes(), []byte("the session is stored")) {
		t.Errorf("got %v and %q, want an orderly stop", err, &stderr)
	}
}

func TestRecoveryFromAMissingKeyKnowsTheProvider(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Run("run", "--format", "json", "-m", "anthropic", "go").Fails(`"name":"ProviderAuthError"`, `"providerID":"anthropic"`)
}
