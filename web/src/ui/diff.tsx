import { useMemo, useState } from "preact/hooks";
import type { FileDiff } from "../api/types";
import { counted, t } from "../i18n";
import { revealed } from "./format";
import { Icon } from "./icon";

interface Line {
  kind: "added" | "removed" | "same" | "note";
  number?: number;
  text: string;
}

function linesOf(patch: string): Line[] {
  const lines: Line[] = [];
  let [before, after, leftBefore, leftAfter] = [0, 0, 0, 0];
  for (const text of patch.replace(/\n$/, "").split(/\r?\n/)) {
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(text);
    if (hunk) {
      [before, leftBefore, after, leftAfter] = [Number(hunk[1]), Number(hunk[2] ?? 1), Number(hunk[3]), Number(hunk[4] ?? 1)];
      lines.push({ kind: "note", text });
    } else if (leftBefore + leftAfter <= 0 || text.startsWith("\\")) {
      if (!/^(diff |index |--- )/.test(text)) lines.push({ kind: "note", text });
    } else {
      const kind = text.startsWith("+") ? "added" : text.startsWith("-") ? "removed" : "same";
      lines.push({ kind, number: kind === "removed" ? before : after, text });
      if (kind !== "added") [before, leftBefore] = [before + 1, leftBefore - 1];
      if (kind !== "removed") [after, leftAfter] = [after + 1, leftAfter - 1];
    }
  }
  // The name of a single file stands above its patch already.
  const names = lines.filter((line) => line.kind === "note" && line.text.startsWith("+++ "));
  return names.length === 1 ? lines.filter((line) => line !== names[0]) : lines;
}

const linesAtOnce = 400;

export function Patch({ patch }: { patch: string }) {
  const lines = useMemo(() => linesOf(patch), [patch]);
  const [limit, setLimit] = useState(linesAtOnce);
  return (
    <div class="patch" tabIndex={0}>
      <div>
        {lines.slice(0, limit).map((line) => (
          <div class={line.kind}>
            <span aria-hidden="true">{line.number}</span>
            {revealed(line.text)}
          </div>
        ))}
      </div>
      {lines.length > limit && (
        <button type="button" class="quiet" onClick={() => setLimit(limit * 4)}>
          {counted(lines.length - limit, "Show more of {count} line", "Show more of {count} lines")}
        </button>
      )}
    </div>
  );
}

export function Tally({ files }: { files: FileDiff[] }) {
  const sum = (key: "additions" | "deletions") => files.reduce((total, file) => total + file[key], 0);
  return (
    <span class="tally">
      <span class="good">+{sum("additions")}</span> <span class="bad">−{sum("deletions")}</span>
    </span>
  );
}

function FileChange({ file, initiallyOpen }: { file: FileDiff; initiallyOpen: boolean }) {
  const [open, setOpen] = useState(initiallyOpen);
  return (
    <details class="fold" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Icon name="chevron" />
        <code class="subject">{revealed(file.file)}</code>
        <Tally files={[file]} />
      </summary>
      {open && <Patch patch={file.patch} />}
    </details>
  );
}

export function FileChanges({ files }: { files: FileDiff[] }) {
  const mostOpen = 10;
  if (files.length === 0) return <p class="hint">{t("No file changed.")}</p>;
  return (
    <div class="stack tight">
      {files.map((file, i) => (
        <FileChange key={file.file} file={file} initiallyOpen={i < mostOpen} />
      ))}
    </div>
  );
}
