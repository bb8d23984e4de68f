import * as vscode from "vscode";
import { inBackground } from "./report";

const mostKept = 64 << 10;

/** Keeps the end of what each terminal's commands printed. The editor tells it only where shell integration is on. */
export class Terminals implements vscode.Disposable {
  private readonly printed = new WeakMap<vscode.Terminal, string>();
  private readonly subscription = vscode.window.onDidStartTerminalShellExecution((event) => inBackground(this.record(event)));

  /** Returns the active terminal's commands and output, with their escape codes. */
  recent(): string | undefined {
    const terminal = vscode.window.activeTerminal;
    return terminal && this.printed.get(terminal);
  }

  private async record({ terminal, execution }: vscode.TerminalShellExecutionStartEvent) {
    const add = (text: string) => this.printed.set(terminal, ((this.printed.get(terminal) ?? "") + text).slice(-mostKept));
    add(`$ ${execution.commandLine.value}\n`);
    for await (const text of execution.read()) add(text);
  }

  dispose() {
    this.subscription.dispose();
  }
}
