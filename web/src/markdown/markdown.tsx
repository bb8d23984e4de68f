// Turns Markdown's tokens into nodes. No text is ever parsed as HTML.
import { decodeHTMLStrict } from "entities/decode";
import type { MarkedToken, Token, Tokens } from "marked";
import type { ComponentChild } from "preact";
import { useMemo } from "preact/hooks";
import { t } from "../i18n";
import { ExternalLink } from "../ui/buttons";
import { CodeBlock } from "./code";
import { Diagram } from "./diagram";
import { Formula } from "./math";
import { Lexer, type MathToken } from "./lexer";

const longestFormatted = 200_000;

const nodes = (tokens: Token[]): ComponentChild[] => tokens.map((token) => node(token, false));

function node(any: Token, growing: boolean): ComponentChild {
  const token = any as MarkedToken | MathToken;
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{nodes(token.tokens)}</p>;
    case "heading":
      // One level for all, since a model's levels would skip about in the page's outline.
      return <h2 class={`depth${Math.min(token.depth, 3)}`}>{nodes(token.tokens)}</h2>;
    case "text":
      return token.tokens ? nodes(token.tokens) : decodeHTMLStrict(token.text);
    case "escape":
      return token.text;
    case "strong":
      return <strong>{nodes(token.tokens)}</strong>;
    case "em":
      return <em>{nodes(token.tokens)}</em>;
    case "del":
      return <del>{nodes(token.tokens)}</del>;
    case "codespan":
      return <code>{token.text}</code>;
    case "br":
      return <br />;
    case "hr":
      return <hr />;
    case "blockquote":
      return <blockquote>{nodes(token.tokens)}</blockquote>;
    case "checkbox":
      return <input type="checkbox" checked={token.checked} disabled aria-label={t("Done")} />;
    case "list": {
      const items = token.items.map((item) => <li>{nodes(item.tokens)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "table":
      return <Table token={token} />;
    case "link":
      return <ExternalLink href={decodeHTMLStrict(token.href)}>{nodes(token.tokens)}</ExternalLink>;
    case "image":
      // Fetching it would send whatever the model put in its address to that host.
      return (
        <ExternalLink href={decodeHTMLStrict(token.href)}>
          {t("Image")}: {token.text || token.href}
        </ExternalLink>
      );
    case "code": {
      const language = token.lang?.split(/\s/)[0]?.toLowerCase() ?? "";
      return language === "mermaid" && !growing ? <Diagram source={token.text} /> : <CodeBlock code={token.text} language={language} />;
    }
    case "math":
    case "mathBlock":
      return <Formula source={token.text} block={token.block} />;
    case "html":
      return token.block ? <p class="verbatim">{token.raw.trimEnd()}</p> : token.raw;
    default:
      return token.raw;
  }
}

function Table({ token }: { token: Tokens.Table }) {
  const cell = ({ header, align, text, tokens }: Tokens.TableCell) => {
    const Tag = header && text ? "th" : "td";
    return <Tag class={align ?? undefined}>{nodes(tokens)}</Tag>;
  };
  return (
    <div class="scrolls" tabIndex={0}>
      <table>
        <thead>
          <tr>{token.header.map(cell)}</tr>
        </thead>
        <tbody>
          {token.rows.map((row) => (
            <tr>{row.map(cell)}</tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Block({ token, growing }: { token: Token; growing: boolean }) {
  return useMemo(() => <>{node(token, growing)}</>, [token, growing]);
}

function tokensOf(lexer: Lexer, text: string, growing: boolean): Token[] | undefined {
  try {
    return text.length > longestFormatted ? undefined : lexer.read(text, growing);
  } catch {
    return undefined; // nested too deeply for the stack
  }
}

export function Markdown({ text, growing = false }: { text: string; growing?: boolean }) {
  const lexer = useMemo(() => new Lexer(), []);
  const tokens = useMemo(() => tokensOf(lexer, text, growing), [text, growing]);
  if (!tokens)
    return (
      <p class="verbatim" dir="auto">
        {text}
      </p>
    );
  return (
    <div class="markdown" dir="auto">
      {tokens.map((token, i) => (
        <Block token={token} growing={growing && i === tokens.length - 1} />
      ))}
    </div>
  );
}
