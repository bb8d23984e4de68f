import { signal } from "@preact/signals";
import { decodeHTMLStrict } from "entities/decode";
import type { MarkedToken, Token } from "marked";
import { useEffect } from "preact/hooks";
import { t } from "../i18n";
import { Lexer } from "../markdown/lexer";
import { attempt, notify } from "../state/notices";
import { IconButton } from "../ui/buttons";

/** The message that is being read. */
const reading = signal<string | undefined>(undefined);

export function stopReading() {
  if (reading.peek() === undefined) return;
  reading.value = undefined;
  speechSynthesis.cancel();
}

/** Returns the prose of Markdown, a paragraph to a line: no code blocks, markup or addresses. */
function prose(tokens: Token[]): string {
  const of = (token: MarkedToken): string => {
    switch (token.type) {
      case "text":
        return token.tokens ? prose(token.tokens) + "\n" : decodeHTMLStrict(token.text).replaceAll("\n", " ");
      case "codespan":
      case "escape":
        return token.text;
      case "br":
        return " ";
      case "link":
        return token.raw.startsWith("[") ? prose(token.tokens) : "";
      case "strong":
      case "em":
      case "del":
        return prose(token.tokens);
      case "paragraph":
      case "heading":
      case "blockquote":
        return prose(token.tokens) + "\n";
      case "list":
        return token.items.map((item) => prose(item.tokens)).join("\n");
      case "table":
        return [token.header, ...token.rows].map((row) => row.map((cell) => prose(cell.tokens)).join(", ") + "\n").join("");
      default:
        return "";
    }
  };
  return (tokens as MarkedToken[]).map(of).join("");
}

/** A browser's other voices send the text to its maker. */
async function localVoice() {
  if (speechSynthesis.getVoices().length === 0) {
    await new Promise((resolve) => {
      speechSynthesis.addEventListener("voiceschanged", resolve, { once: true });
      setTimeout(resolve, 2000);
    });
  }
  const local = speechSynthesis.getVoices().filter((voice) => voice.localService);
  const language = document.documentElement.lang.slice(0, 2);
  const fitting = local.filter((voice) => voice.lang.startsWith(language));
  return fitting.find((voice) => voice.default) ?? fitting[0] ?? local[0];
}

async function read(id: string, markdown: string) {
  stopReading();
  reading.value = id;
  const voice = await localVoice();
  if (reading.peek() !== id) return;
  // Some synthesizers take markup and commands from the text.
  const paragraphs = prose(new Lexer().read(markdown, false))
    .replace(/[<>[\]]/g, " ")
    .split("\n")
    .filter((line) => line.trim());
  if (!voice || paragraphs.length === 0) {
    if (!voice) notify(t("This browser has no voice that works offline."), true);
    stopReading();
    return;
  }
  paragraphs.forEach((paragraph, index) => {
    const utterance = new SpeechSynthesisUtterance(paragraph);
    [utterance.voice, utterance.lang] = [voice, voice.lang];
    utterance.onend = () => index === paragraphs.length - 1 && reading.peek() === id && stopReading();
    utterance.onerror = ({ error }) => {
      if (error === "canceled" || error === "interrupted") return;
      notify(t("The reply cannot be read aloud: {reason}", { reason: error }), true);
      stopReading();
    };
    speechSynthesis.speak(utterance);
  });
}

export function ReadAloud({ id, markdown }: { id: string; markdown: string }) {
  // Without its button, there would be no way to stop.
  useEffect(
    () => () => {
      if (reading.peek() === id) stopReading();
    },
    [id],
  );
  if (!("speechSynthesis" in window)) return null;
  const active = reading.value === id;
  return (
    <div class={active ? "read-aloud active" : "read-aloud"}>
      <IconButton
        icon={active ? "stop" : "speaker"}
        label={active ? t("Stop reading") : t("Read aloud")}
        onClick={() => (active ? stopReading() : attempt(() => read(id, markdown)))}
      />
    </div>
  );
}
