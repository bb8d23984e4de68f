// Package voice reaches the microphone and the system's voice, through programs on the user's
// machine. They run outside the sandbox.
package voice

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"time"

	"kilogo/internal/programs"
)

const (
	// longest is when a recording ends by itself.
	longest = 5 * time.Minute
	// sampleRate is the one that Whisper works at.
	sampleRate     = 16000
	deviceVariable = "KILOGO_MICROPHONE"
	// stopTime is how long FFmpeg has to deliver the last samples.
	stopTime = 2 * time.Second
)

// Machine is where the programs are looked for.
type Machine struct{ programs.Outside }

func (m Machine) command(ctx context.Context, program programs.Program, args ...string) (*exec.Cmd, error) {
	cmd, err := m.Command(ctx, program, args...)
	if err == nil {
		cmd.WaitDelay = stopTime
	}
	return cmd, err
}

// Record returns a WAV file of what the microphone hears until stop is closed. It calls listening
// with the first sound. If ctx ends first, nothing is kept.
func (m Machine) Record(ctx context.Context, stop <-chan struct{}, listening func()) ([]byte, error) {
	inputs, err := m.inputs(ctx)
	if err != nil {
		return nil, err
	}
	var failures []string
	for _, input := range inputs {
		samples, complaint, err := m.capture(ctx, input, stop, listening)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		// What came before a microphone was unplugged is still worth having.
		if len(samples) > 0 || complaint == "" {
			return wav(samples), nil
		}
		failures = append(failures, complaint)
	}
	return nil, fmt.Errorf("FFmpeg cannot record (%s); connect a microphone, or name it in %s, such as alsa:hw:1", strings.Join(failures, "; "), deviceVariable)
}

// inputs returns the devices to try, as FORMAT:DEVICE.
func (m Machine) inputs(ctx context.Context) ([]string, error) {
	switch chosen := strings.TrimSpace(m.Getenv(deviceVariable)); {
	case strings.Contains(chosen, ":"):
		return []string{chosen}, nil
	case chosen != "":
		return nil, errors.New(deviceVariable + " must be an input format of FFmpeg's and a device, such as alsa:hw:1")
	case runtime.GOOS == "darwin":
		return []string{"avfoundation::default"}, nil
	case runtime.GOOS == "windows":
		// DirectShow has no default. Listing its devices always counts as a failure.
		list, err := m.command(ctx, programs.FFmpeg(), "-hide_banner", "-list_devices", "true", "-f", "dshow", "-i", "dummy")
		if err != nil {
			return nil, err
		}
		listing, _ := list.CombinedOutput()
		if device := regexp.MustCompile(`"(.+)" \(audio\)`).FindSubmatch(listing); device != nil {
			return []string{"dshow:audio=" + string(device[1])}, nil
		}
		return nil, errors.New("FFmpeg lists no microphone; connect one, or name it in " + deviceVariable + " as dshow:audio=NAME")
	}
	return []string{"pulse:default", "alsa:default"}, nil
}

// capture returns raw samples, and why FFmpeg failed if it did.
func (m Machine) capture(ctx context.Context, input string, stop <-chan struct{}, listening func()) (samples []byte, complaint string, missing error) {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	format, device, _ := strings.Cut(input, ":")
	cmd, err := m.command(ctx, programs.FFmpeg(), "-hide_banner", "-loglevel", "error", "-f", format, "-i", device,
		"-t", fmt.Sprint(longest.Seconds()), "-ac", "1", "-ar", fmt.Sprint(sampleRate), "-f", "s16le", "-flush_packets", "1", "pipe:1")
	if err != nil {
		return nil, "", err
	}
	heard, said := &sink{first: listening}, &bytes.Buffer{}
	cmd.Stdout, cmd.Stderr = heard, said
	keyboard, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		go func() {
			select {
			case <-stop:
				_, _ = io.WriteString(keyboard, "q") // if it does not listen, it is killed
				time.AfterFunc(stopTime, kill)
			case <-ctx.Done():
			}
		}()
		err = cmd.Wait()
	}
	if err != nil {
		last := strings.TrimSpace(said.String())
		complaint = fmt.Sprintf("%s: %.200s", format, cmp.Or(last[strings.LastIndexByte(last, '\n')+1:], err.Error()))
	}
	return heard.samples, complaint, nil
}

type sink struct {
	samples []byte
	first   func()
}

func (s *sink) Write(p []byte) (int, error) {
	if len(s.samples) == 0 {
		s.first()
	}
	s.samples = append(s.samples, p...)
	return len(p), nil
}

// wav adds the header, whose sizes FFmpeg cannot fill in on a pipe.
func wav(samples []byte) []byte {
	const formatBytes, plain, mono, sampleBytes = 16, 1, 1, 2
	samples = samples[:len(samples)&^1]
	size, file := uint32(len(samples)), []byte(nil)
	for _, field := range []any{
		[]byte("RIFF"), 36 + size, []byte("WAVEfmt "), uint32(formatBytes), []uint16{plain, mono},
		[]uint32{sampleRate, sampleRate * sampleBytes}, []uint16{sampleBytes, 8 * sampleBytes}, []byte("data"), size, samples,
	} {
		file, _ = binary.Append(file, binary.LittleEndian, field) // all have a fixed size
	}
	return file
}
