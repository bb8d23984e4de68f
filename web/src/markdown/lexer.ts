import { Lexer as MarkedLexer, Marked, type Token, type TokenizerExtension } from "marked";

export interface MathToken {
  type: "math" | "mathBlock";
  raw: string;
  text: string;
  block: boolean;
}

const displayed = /^(?:\$\$([^$]{1,4000})\$\$|\\\[(\s[^]{1,4000}?)\\\])/;
// No space inside the dollars and no digit after them, so that "$5 or $10" stays money.
const inline = /^(?:\$(?!\s)([^$\n`]{1,500})(?<!\s)\$(?!\w)|\\\((.{1,500}?)\\\))/;

function math(type: MathToken["type"], source: string): MathToken | undefined {
  const block = displayed.exec(source);
  const match = block ?? (type === "math" ? inline.exec(source) : null);
  return match ? { type, raw: match[0], text: match[1] ?? match[2] ?? "", block: block !== null } : undefined;
}

const extensions: TokenizerExtension[] = [
  { name: "mathBlock", level: "block", tokenizer: (source) => math("mathBlock", source) },
  { name: "math", level: "inline", start: (source) => /\$|\\[([]/.exec(source)?.index, tokenizer: (source) => math("math", source) },
];
const { defaults } = new Marked({ gfm: true, extensions });

/** Leaves a huge paragraph unformatted, since matching its emphasis can take quadratic time. */
class BoundedLexer extends MarkedLexer {
  override inlineTokens(source: string, tokens: Token[] = []): Token[] {
    const longestParagraph = 4000;
    if (source.length <= longestParagraph) return super.inlineTokens(source, tokens);
    tokens.push({ type: "escape", raw: source, text: source });
    return tokens;
  }
}

/** Reads a text that may be growing, and goes over only its last blocks again. */
export class Lexer {
  private settled: Token[] = [];
  private settledText = "";

  read(source: string, growing: boolean): Token[] {
    const text = source.replace(/\r\n?/g, "\n");
    if (!growing || !text.startsWith(this.settledText)) [this.settled, this.settledText] = [[], ""];
    const tokens = [...this.settled, ...new BoundedLexer(defaults).lex(text.slice(this.settledText.length))];
    const stillOpen = 3; // a list, a blank line, and what may become its next item
    for (const token of tokens.slice(this.settled.length, -stillOpen)) {
      if (!growing || !text.startsWith(token.raw, this.settledText.length)) break;
      this.settled.push(token);
      this.settledText += token.raw;
    }
    return tokens;
  }
}
