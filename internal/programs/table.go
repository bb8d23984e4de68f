package programs

import "runtime"

// Git is the version control program.
func Git() Program {
	return Program{
		Name: "git", For: "working with a repository", Commands: []string{"git"},
		Install: Install{Linux: "apt install git", MacOS: "xcode-select --install", Windows: "winget install Git.Git"},
	}
}

// Chromium is any browser that speaks Chrome's DevTools protocol.
func Chromium() Program {
	return Program{
		Name: "Chromium or Chrome", For: "the browser tool",
		Commands: []string{
			// The scripts on PATH that start these read settings which the sandbox does not show.
			"/usr/lib/chromium/chromium", "/usr/lib64/chromium-browser/chromium-browser", "/opt/google/chrome/chrome",
			"chromium", "chromium-browser", "google-chrome-stable", "google-chrome",
			"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome", "/Applications/Chromium.app/Contents/MacOS/Chromium",
			"$ProgramFiles/Google/Chrome/Application/chrome.exe", "$LOCALAPPDATA/Google/Chrome/Application/chrome.exe",
		},
		Install: Install{Linux: "apt install chromium", MacOS: "brew install --cask google-chrome", Windows: "winget install Google.Chrome"},
	}
}

// PDFToText is Poppler's text extractor.
func PDFToText() Program {
	return Program{
		Name: "pdftotext", For: "reading PDF files with their layout", Commands: []string{"pdftotext"},
		Install: Install{Linux: "apt install poppler-utils", MacOS: "brew install poppler", Windows: "scoop install poppler"},
	}
}

// FFmpeg records from the microphone.
func FFmpeg() Program {
	return Program{
		Name: "FFmpeg", For: "dictation in the terminal", Commands: []string{"ffmpeg"},
		Install: Install{Linux: "apt install ffmpeg", MacOS: "brew install ffmpeg", Windows: "winget install Gyan.FFmpeg"},
	}
}

// Voice is the system's speech synthesizer.
func Voice() Program {
	own := map[string][]string{"darwin": {"/usr/bin/say"}, "windows": {"$SystemRoot/System32/WindowsPowerShell/v1.0/powershell.exe"}}
	return Program{
		Name: "a speech synthesizer", For: "reading replies aloud", Commands: append(own[runtime.GOOS], "espeak-ng", "espeak", "spd-say"),
		Install: Install{Linux: "apt install espeak-ng", Windows: "winget install eSpeak-NG.eSpeak-NG"},
	}
}

// Clipboard is any of the programs through which the terminal reaches the clipboard.
func Clipboard() Program {
	return Program{
		Name: "a clipboard program", For: "the terminal's clipboard", Commands: []string{"pbcopy", "wl-copy", "xclip", "powershell.exe"},
		Install: Install{Linux: "apt install wl-clipboard xclip"},
	}
}
