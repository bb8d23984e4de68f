// Package clipboard reaches the desktop's clipboard, through the programs that each system has for it.
package clipboard

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"runtime"
	"strings"
	"time"

	"kilogo/internal/i18n"
	"kilogo/internal/programs"
)

const patience = 5 * time.Second

type desktop struct {
	copy, image []string
	decode      func(output string) ([]byte, error)
}

func find(getenv func(string) string) (desktop, bool) {
	raw := func(output string) ([]byte, error) { return []byte(output), nil }
	switch {
	case getenv("SSH_TTY") != "" && getenv("DISPLAY") == "":
		return desktop{}, false
	case runtime.GOOS == "darwin":
		return desktop{[]string{"pbcopy"}, []string{"osascript", "-e", "the clipboard as «class PNGf»"}, func(output string) ([]byte, error) {
			return hex.DecodeString(strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(output), "«data PNGf"), "»"))
		}}, true
	case runtime.GOOS == "windows" || getenv("WSL_DISTRO_NAME") != "":
		powershell := func(script string) []string { return []string{"powershell.exe", "-NoProfile", "-Command", script} }
		return desktop{
			powershell("[Console]::InputEncoding = [Text.Encoding]::UTF8; Set-Clipboard ([Console]::In.ReadToEnd())"),
			powershell("$m = New-Object IO.MemoryStream; (Get-Clipboard -Format Image).Save($m, [Drawing.Imaging.ImageFormat]::Png); [Convert]::ToBase64String($m.ToArray())"),
			base64.StdEncoding.DecodeString,
		}, true
	case getenv("WAYLAND_DISPLAY") != "":
		return desktop{[]string{"wl-copy"}, []string{"wl-paste", "--type", "image/png"}, raw}, true
	case getenv("DISPLAY") != "":
		return desktop{[]string{"xclip", "-selection", "clipboard"}, []string{"xclip", "-selection", "clipboard", "-t", "image/png", "-o"}, raw}, true
	}
	return desktop{}, false
}

// Copy reports whether it could put text on the clipboard.
func Copy(outside programs.Outside, text string) bool {
	d, found := find(outside.Getenv)
	if !found {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	program, err := outside.Command(ctx, programs.Named(d.copy[0], "copying"), d.copy[1:]...)
	if err != nil {
		return false
	}
	program.Stdin = strings.NewReader(text)
	return program.Run() == nil
}

// Image returns the clipboard's picture as a PNG.
func Image(outside programs.Outside) ([]byte, error) {
	d, found := find(outside.Getenv)
	if !found {
		return nil, errors.New(i18n.T("there is no desktop clipboard here; paste the image's path instead"))
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	program, err := outside.Command(ctx, programs.Named(d.image[0], "pasting"), d.image[1:]...)
	if err != nil {
		return nil, errors.New(i18n.T("pasting an image needs {program}; install it, or paste the image's path instead", "program", d.image[0]))
	}
	output, err := program.Output()
	if image, undecoded := d.decode(string(output)); err == nil && undecoded == nil && strings.HasPrefix(string(image), "\x89PNG") {
		return image, nil
	}
	return nil, errors.New(i18n.T("the clipboard holds no image; paste text with your terminal's own key"))
}
