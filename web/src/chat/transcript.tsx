// Only the messages near the viewport exist as nodes. The others are empty boxes of the same height.
import type { Signal } from "@preact/signals";
import { Component, createRef, type ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Message } from "../api/types";
import { t } from "../i18n";
import type { Conversation } from "../state/conversation";
import { Icon } from "../ui/icon";
import { MessageView } from "./message";

const runLength = 4;
const guessedHeight = 110;
const lookAhead = "1200px 0px";

class Watcher {
  private readonly listeners = new Map<Element, (entry: IntersectionObserverEntry) => void>();
  private readonly observer: IntersectionObserver;

  constructor(root: Element) {
    const tell = (entries: IntersectionObserverEntry[]) => entries.forEach((entry) => this.listeners.get(entry.target)?.(entry));
    this.observer = new IntersectionObserver(tell, { root, rootMargin: lookAhead });
  }

  watch(element: Element, listen: (entry: IntersectionObserverEntry) => void) {
    this.listeners.set(element, listen);
    this.observer.observe(element);
    return () => {
      this.listeners.delete(element);
      this.observer.unobserve(element);
    };
  }
}

interface RunProps {
  chat: Conversation;
  messages: Signal<Message>[];
  watcher: Watcher;
  last: boolean;
}
interface RunState {
  near: boolean;
  height: number;
}

/** A few messages that come and go together. */
class Run extends Component<RunProps, RunState> {
  override state = { near: this.props.last, height: guessedHeight * runLength };
  private readonly box = createRef<HTMLDivElement>();
  private unwatch?: () => void;

  override componentDidMount() {
    const box = this.box.current;
    if (!box) return;
    this.unwatch = this.props.watcher.watch(box, ({ isIntersecting, boundingClientRect }) => {
      const near = isIntersecting || box.contains(document.activeElement);
      if (near !== this.state.near) this.setState({ near, height: boundingClientRect.height });
    });
  }

  override componentWillUnmount() {
    this.unwatch?.();
  }

  override shouldComponentUpdate({ messages }: RunProps, { near }: RunState) {
    const old = this.props.messages;
    return near !== this.state.near || (near && (messages.length !== old.length || messages.some((each, i) => each !== old[i])));
  }

  override render() {
    const { chat, messages } = this.props;
    const { near, height } = this.state;
    return (
      <div ref={this.box} class={near ? "run" : "run away"} style={{ height: near ? "" : `${height}px` }}>
        {near && messages.map((message) => <MessageView key={message.peek().info.id} chat={chat} message={message} />)}
      </div>
    );
  }
}

function Runs({ chat, watcher }: { chat: Conversation; watcher: Watcher }) {
  const all = chat.messages.value;
  const length = Math.ceil(all.length / runLength);
  return (
    <>
      {Array.from({ length }, (_, i) => (
        <Run key={i} chat={chat} watcher={watcher} messages={all.slice(i * runLength, (i + 1) * runLength)} last={i >= length - 3} />
      ))}
    </>
  );
}

/** Shows the messages and then children, and stays at the end unless the user has scrolled up. */
export function Transcript({ chat, children }: { chat: Conversation; children: ComponentChildren }) {
  const scroller = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  const [watcher, setWatcher] = useState<Watcher>();
  const [away, setAway] = useState(false);
  const toEnd = () => {
    following.current = true;
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  };
  useLayoutEffect(() => {
    const box = scroller.current;
    if (!box) return;
    setWatcher(new Watcher(box));
    const resized = new ResizeObserver(() => following.current && toEnd());
    for (const element of [box, ...box.children]) resized.observe(element);
    let lastTop = 0;
    box.onscroll = () => {
      const atEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 8;
      if (atEnd || box.scrollTop < lastTop) following.current = atEnd;
      lastTop = box.scrollTop;
      setAway(!following.current);
    };
    const unsubscribe = chat.outbox.subscribe((sent) => sent.length > 0 && toEnd());
    return () => {
      resized.disconnect();
      unsubscribe();
    };
  }, []);
  return (
    <div class="transcript-frame">
      <div ref={scroller} class="transcript" tabIndex={0} role="region" aria-label={t("Conversation")}>
        <div class="column">
          {watcher && <Runs chat={chat} watcher={watcher} />}
          {children}
        </div>
      </div>
      {away && (
        <button type="button" class="to-end square" aria-label={t("Go to the latest message")} onClick={toEnd}>
          <Icon name="down" />
        </button>
      )}
    </div>
  );
}
