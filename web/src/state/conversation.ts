import { batch, signal, type Signal } from "@preact/signals";
import { useLayoutEffect, useMemo } from "preact/hooks";
import * as api from "../api/routes";
import type { Message, Model, Part, ServerEvent, Session, SessionStatus, Todo } from "../api/types";
import { messageOf, type Notice } from "./notices";
import { withItem } from "./project";
import { lastSession } from "./route";

const mostNotes = 5;

/** One session, kept up to date from a snapshot and the events after it. */
export class Conversation {
  readonly info = signal<Session>();
  /** Each message has a signal of its own, so that a streaming one redraws no other. */
  readonly messages = signal<Signal<Message>[]>([]);
  readonly status = signal<SessionStatus>({ type: "idle" });
  readonly todos = signal<Todo[]>([]);
  readonly model = signal<Model>();
  readonly notes = signal<Notice[]>([]);
  readonly failure = signal("");
  /** What the user has sent, and the session has not taken yet. */
  readonly outbox = signal<string[]>([]);
  /** Whether each card that the user has toggled is open. It outlives cards that scroll away. */
  readonly toggled = new Map<string, boolean>();
  /** The latest step whose usage is known. */
  readonly lastStep = signal<Message["info"]>();

  private readonly family = new Set<string>();
  private applied = "";
  private held: ServerEvent[] | undefined;

  constructor(readonly sessionID: string) {}

  async load() {
    const held = (this.held = [...(this.held ?? [])]);
    try {
      const [snapshot, todos] = await Promise.all([api.snapshot(this.sessionID), api.todos(this.sessionID)]);
      if (this.held !== held) return;
      for (const request of [...snapshot.permissions, ...snapshot.questions]) this.family.add(request.sessionID);
      batch(() => {
        this.info.value = snapshot.info;
        this.messages.value = snapshot.messages.map((message) => signal(message));
        this.lastStep.value = snapshot.messages.findLast(({ info }) => info.tokens?.total)?.info;
        this.status.value = snapshot.status;
        this.todos.value = todos;
        [this.applied, this.held] = [snapshot.lastEventID, undefined];
        for (const event of held) this.follow(event);
      });
    } catch (error) {
      this.held = undefined;
      this.failure.value = messageOf(error);
    }
  }

  /** Reports whether a session is this one or a subagent of it. */
  includes(sessionID: string) {
    return sessionID === this.sessionID || this.family.has(sessionID);
  }

  follow(event: ServerEvent) {
    if (this.held) {
      this.held.push(event);
      return;
    }
    const { sessionID, parentID } = event.properties as { sessionID?: string; parentID?: string };
    if (sessionID && parentID && this.includes(parentID)) this.family.add(sessionID);
    if (sessionID !== this.sessionID) return;
    this.hear(event);
    if (event.id > this.applied) this.apply(event);
  }

  /** Takes the news that no snapshot holds. */
  private hear(event: ServerEvent) {
    switch (event.type) {
      case "session.turn.open":
        [this.failure.value, this.notes.value] = ["", []];
        break;
      case "session.error":
        this.failure.value = event.properties.reason === "error" ? (event.properties.error?.data.message ?? "") : "";
        break;
      case "kilogo.model":
        this.model.value = event.properties.model;
        break;
      case "kilogo.notice":
        this.notes.value = [...this.notes.value, { text: event.properties.text, problem: event.properties.warning }].slice(-mostNotes);
        break;
      case "todo.updated":
        this.todos.value = event.properties.todos;
        break;
      case "message.updated":
        if (event.properties.info.role === "user") this.outbox.value = this.outbox.value.slice(1);
        break;
      case "session.idle":
        this.outbox.value = [];
        break;
    }
  }

  private apply(event: ServerEvent) {
    switch (event.type) {
      case "session.updated":
        this.info.value = event.properties.info;
        break;
      case "session.status":
        this.status.value = event.properties.status;
        break;
      case "message.updated": {
        const { info } = event.properties;
        const known = this.find(info.id);
        if (known) known.value = { ...known.value, info };
        else this.messages.value = [...this.messages.value, signal({ info, parts: [] })];
        if (info.tokens?.total) this.lastStep.value = info;
        break;
      }
      case "message.removed":
        this.messages.value = this.messages.value.filter((each) => each.peek().info.id !== event.properties.messageID);
        break;
      case "message.part.updated":
        this.changeParts(event.properties.part.messageID, (parts) => withItem(parts, event.properties.part, "id"));
        break;
      case "message.part.removed":
        this.changeParts(event.properties.messageID, (parts) => parts.filter((part) => part.id !== event.properties.partID));
        break;
      case "message.part.delta": {
        const { messageID, partID, delta } = event.properties;
        this.changeParts(messageID, (parts) =>
          parts.map((part) => (part.id === partID ? { ...part, text: (part.text ?? "") + delta } : part)),
        );
        break;
      }
      case "kilogo.rewound":
        void this.load();
        break;
    }
  }

  private find(messageID: string) {
    return this.messages.value.findLast((each) => each.peek().info.id === messageID);
  }

  private changeParts(messageID: string, change: (parts: Part[]) => Part[]) {
    const message = this.find(messageID);
    if (message) message.value = { ...message.value, parts: change(message.value.parts) };
  }
}

/** The conversation on the screen. */
export const shown = signal<Conversation>();

/** Makes a session the one on the screen, for the life of a component. */
export function useConversation(sessionID: string) {
  const chat = useMemo(() => new Conversation(sessionID), []);
  useLayoutEffect(() => {
    [shown.value, lastSession.value] = [chat, sessionID];
    void chat.load();
    return () => {
      if (shown.value === chat) shown.value = undefined;
    };
  }, []);
  return chat;
}
