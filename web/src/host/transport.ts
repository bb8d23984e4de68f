// In an editor, the page may be on another machine than the server. The editor carries its
// requests, and adds the password, which the page never sees.
import { host } from "./host";
import type { Reply } from "./protocol";

const listeners = new Map<number, (reply: Reply) => void>();
// A reply that was meant for the page before a reload must match no request of this one.
let lastID = Date.now() * 1000;

export const nextID = () => ++lastID;

host?.listen((message) => {
  if (message.kind === "head" || message.kind === "chunk" || message.kind === "end") listeners.get(message.id)?.(message);
});

const statusesWithoutBody = [204, 205, 304];

/** Is fetch, for the server's routes. */
export async function transport(request: Request): Promise<Response> {
  const editor = host;
  if (!editor) return fetch(request);
  const { method, signal } = request;
  const content = await request.arrayBuffer();
  signal.throwIfAborted();
  const id = nextID();
  return new Promise((resolve, reject) => {
    let stream: ReadableStreamDefaultController<Uint8Array>;
    const cancel = () => {
      if (listeners.delete(id)) editor.tell({ kind: "cancel", id });
    };
    const body = new ReadableStream<Uint8Array>({ start: (controller) => void (stream = controller), cancel });
    const fail = (error: Error) => {
      reject(error);
      stream.error(error);
    };
    listeners.set(id, (reply) => {
      if (reply.kind === "head") resolve(new Response(statusesWithoutBody.includes(reply.status) ? null : body, reply));
      else if (reply.kind === "chunk") stream.enqueue(reply.data);
      else {
        listeners.delete(id);
        if (reply.failure) fail(new Error(reply.failure));
        else stream.close();
      }
    });
    signal.addEventListener("abort", () => {
      cancel();
      fail(signal.reason as Error);
    });
    const { pathname, search } = new URL(request.url);
    const headers = Object.fromEntries(request.headers);
    editor.tell({ kind: "request", id, method, path: pathname + search, headers, body: new Uint8Array(content) });
  });
}
