//go:build e2e && unix

package real

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"kilogo/e2e/rig"
)

const embeddingModel = "models/all-MiniLM-L6-v2.gguf"

// findByMeaning asks questions that share no word with their answers.
func findByMeaning(t *testing.T, provider, url string) {
	r := rig.New(t)
	r.Write("a.py", "def check_password(user, secret):\n    \"\"\"Verify credentials at login.\"\"\"\n    return bcrypt.verify(secret, user.hash)\n")
	r.Write("b.go", "package b\n\n// Total adds tax to the price on an invoice.\nfunc Total(price, tax int) int { return price + tax }\n")
	r.Write("c.ts", "// Scales a photo down to a thumbnail.\nexport function resize(image: Bitmap, width: number) {}\n")
	r.Write("d.md", "Rain and snow are forecast, with falling temperatures.\n")
	// Each character is a token, so this is more than the model takes.
	r.Write("long.txt", strings.Repeat("{[(;,.)]}{[(;,.)]}{[(;,.)]}{[(;,.)]}\n", 50))
	answers := map[string]string{
		"signing people into their accounts": "a.py", "how much money a customer owes": "b.go",
		"shrinking a JPEG": "c.ts", "tomorrow's weather": "d.md",
	}
	for question := range answers {
		r.Run("index", "search", question).OK("No matches")
	}
	r.Config(fmt.Sprintf(`{"indexing": {"enabled": true, "provider": %q, "model": "smol", %[1]q: {"baseUrl": %q}}}`, provider, url))
	r.Run("index", "build").OK("5 of 5 chunks")
	for question, file := range answers {
		if result := r.Run("index", "search", "--limit", "1", question).OK(file); result.Stderr != "" {
			t.Error(result)
		}
	}
}

func TestLlamaEmbeds(t *testing.T) {
	t.Parallel()
	url, _ := serve(t, exec.Command(part(t, "llama/bin/llama-server"),
		"--model", part(t, embeddingModel), "--embeddings", "--host", "127.0.0.1", "--port", "0", "--offline", "--threads", "1"))
	findByMeaning(t, "openai-compatible", url+"/v1")
}

func TestOllamaEmbeds(t *testing.T) {
	t.Parallel()
	findByMeaning(t, "ollama", startOllama(t, 512, part(t, embeddingModel), oneThread).url)
}
