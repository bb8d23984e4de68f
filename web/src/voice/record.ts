/** The rate that Whisper works at. */
const sampleRate = 16000;
const longestSeconds = 300;

export interface Recording {
  /** Ends the recording, and releases the microphone. */
  stop: () => void;
  /** A WAV file, once the recording has ended: by stop, at its longest, or with the microphone. */
  wav: Promise<Blob>;
}

export async function record(): Promise<Recording> {
  const stream = await navigator.mediaDevices.getUserMedia({ audio: true });
  const recorder = new MediaRecorder(stream);
  const pieces: Blob[] = [];
  const stop = () => recorder.state !== "inactive" && recorder.stop();
  const limit = setTimeout(stop, longestSeconds * 1000);
  recorder.ondataavailable = ({ data }) => pieces.push(data);
  const stopped = new Promise((resolve) => (recorder.onstop = resolve));
  recorder.start();
  const wav = stopped.then(() => {
    clearTimeout(limit);
    for (const track of stream.getTracks()) track.stop();
    return toWav(new Blob(pieces));
  });
  return { stop, wav };
}

/** Browsers record in formats of their own, and WAV is the only one that every Whisper server takes. */
async function toWav(recorded: Blob): Promise<Blob> {
  const decoder = new OfflineAudioContext(1, 1, sampleRate);
  // One that was stopped at once has no sound to decode, and the server says so.
  const sound = await decoder.decodeAudioData(await recorded.arrayBuffer()).catch(() => decoder.createBuffer(1, 1, sampleRate));
  const channels = Array.from({ length: sound.numberOfChannels }, (_, index) => sound.getChannelData(index));
  const samples = new Int16Array(sound.length).map((_, at) => {
    const mean = channels.reduce((sum, channel) => sum + (channel[at] ?? 0), 0) / channels.length;
    return Math.max(-1, Math.min(1, mean)) * 0x7fff;
  });
  const [formatBytes, plain, mono, sampleBytes] = [16, 1, 1, 2];
  return new Blob([
    "RIFF",
    Uint32Array.of(36 + samples.byteLength),
    "WAVEfmt ",
    Uint32Array.of(formatBytes),
    Uint16Array.of(plain, mono),
    Uint32Array.of(sampleRate, sampleRate * sampleBytes),
    Uint16Array.of(sampleBytes, 8 * sampleBytes),
    "data",
    Uint32Array.of(samples.byteLength),
    samples,
  ]);
}
