import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../state/notices";

/** Loads a value, again whenever inputs change. The old one stays until the new one is there. */
export function useLoad<T>(load: () => Promise<T>, inputs: unknown[], delay = 0) {
  const [state, setState] = useState<{ value?: T; error?: string }>({});
  const [round, setRound] = useState(0);
  useEffect(() => {
    let wanted = true;
    const timer = setTimeout(() => {
      load().then(
        (value) => wanted && setState({ value }),
        (error: unknown) => wanted && setState({ error: messageOf(error) }),
      );
    }, delay);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [...inputs, round]);
  return { ...state, reload: () => setRound((n) => n + 1) };
}

/** Runs one action at a time, and keeps its failure for the caller to show. */
export function useAction() {
  const [state, setState] = useState({ running: false, error: "" });
  const run = (action: () => Promise<unknown>) => {
    if (state.running) return;
    setState({ running: true, error: "" });
    action().then(
      () => setState({ running: false, error: "" }),
      (error: unknown) => setState({ running: false, error: messageOf(error) }),
    );
  };
  return { ...state, run };
}

/** Returns a signal that aborts when the component goes away. */
export function useLifetime(): AbortSignal {
  const [controller] = useState(() => new AbortController());
  useEffect(() => () => controller.abort(), []);
  return controller.signal;
}
