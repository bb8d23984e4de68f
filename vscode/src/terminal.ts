import * as vscode from "vscode";
import { queue } from "./queue";

const mostSent = 64 << 10;
const inTurn = queue();

/**
 * Returns the end of the active terminal's text. Only the clipboard gives all of it: the API for a
 * command's output needs shell integration, and drops what came in the command's last 50 ms.
 */
export function terminalText(): Promise<string> {
  return inTurn(async () => {
    if (!vscode.window.activeTerminal) return "";
    const { clipboard } = vscode.env;
    const held = await clipboard.readText();
    try {
      // Should the copy fail, what the clipboard held must not pass for the terminal's text.
      await clipboard.writeText("");
      for (const step of ["selectAll", "copySelection", "clearSelection"]) {
        await vscode.commands.executeCommand("workbench.action.terminal." + step);
      }
      return (await clipboard.readText()).trimEnd().slice(-mostSent);
    } finally {
      await clipboard.writeText(held);
    }
  });
}
