import { EventSourceParserStream } from "eventsource-parser/stream";
import { Agent, request, type IncomingMessage, type RequestOptions } from "node:http";
import { Readable } from "node:stream";
import createClient, { type Client } from "openapi-fetch";
import type { paths } from "../../web/src/api/schema.gen";
import type { PageRequest } from "../../web/src/host/protocol";
import { textAt } from "../../web/src/ui/json";

/** An error that the server has answered with. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

/** The way to one run of a server. Nothing else holds its password. */
export class Connection {
  readonly api: Client<paths>;
  readonly #authorization: string;
  readonly #target: RequestOptions;

  constructor(
    address: string,
    password: string,
    /** Aborts when the server's process has ended. */
    readonly closed: AbortSignal,
  ) {
    this.#authorization = "Basic " + btoa("kilo:" + password);
    const socketPath = /^unix:\/\/(.*)/.exec(address)?.[1];
    const place = socketPath ? { socketPath } : { port: new URL(address).port };
    // The editor sends other hosts than this one through the user's proxy.
    this.#target = { ...place, host: "127.0.0.1", agent: new Agent({ keepAlive: true, timeout: 20_000 }) };
    this.api = createClient<paths>({ baseUrl: "http://127.0.0.1", fetch: (each) => this.fetch(each) });
  }

  /** Resolves once the reply's headers are there. The request chooses a path, and never a host. */
  send({ method, path, headers, body }: PageRequest, signal: AbortSignal): Promise<IncomingMessage> {
    return new Promise((resolve, reject) => {
      const sent = { "content-type": headers["content-type"] ?? "application/json", authorization: this.#authorization };
      request({ ...this.#target, method, path, headers: sent, signal }, resolve)
        .on("error", reject)
        .end(body);
    });
  }

  private async fetch(each: Request) {
    const { pathname, search } = new URL(each.url);
    const body = new Uint8Array(await each.arrayBuffer());
    const reply = await this.send({ method: each.method, path: pathname + search, headers: {}, body }, each.signal);
    const status = reply.statusCode ?? 0;
    if (status === 204) reply.resume();
    return new Response(status === 204 ? null : (Readable.toWeb(reply) as ReadableStream), { status });
  }
}

/** Returns a reply's content, or throws its error. */
export async function unwrap<T>(call: Promise<{ data?: T; error?: unknown; response: Response }>): Promise<T> {
  const { data, error, response } = await call;
  if (!response.ok) throw new Refusal(textAt(error, "data", "message") || `HTTP ${response.status}`, response.status);
  return data as T;
}

/** Yields the JSON of each event in a stream. */
export async function* eventsOf<T>(body: ReadableStream<Uint8Array<ArrayBuffer>> | null) {
  const reader = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader();
  for (let event; (event = (await reader?.read())?.value);) yield JSON.parse(event.data) as T;
}
