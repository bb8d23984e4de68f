const paths = {
  agents: "M4 4h6v7H4zM14 4h6v4h-6zM14 12h6v8h-6zM4 15h6v5H4z",
  attach: "M4 5h16v14H4zM4 16l5-5 4 4 2-2 5 5M15 9h.01",
  back: "M19 12H5m6-6-6 6 6 6",
  browser: "M4 5h16v14H4zM4 9h16M7 7h.01",
  check: "m5 13 4 4L19 7",
  chevron: "m9 6 6 6-6 6",
  circle: "M12 5a7 7 0 1 0 0 14 7 7 0 0 0 0-14",
  close: "M6 6l12 12M18 6 6 18",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  down: "M12 5v14m-6-6 6 6 6-6",
  edit: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
  menu: "M4 7h16M4 12h16M4 17h16",
  microphone: "M12 3a3 3 0 0 0-3 3v5a3 3 0 0 0 6 0V6a3 3 0 0 0-3-3M5 11a7 7 0 0 0 14 0M12 18v3",
  plus: "M12 5v14M5 12h14",
  send: "M12 19V5m-6 6 6-6 6 6",
  settings: "M4 7h9m4 0h3M4 17h3m4 0h9M15 5a2 2 0 1 0 0 4 2 2 0 0 0 0-4M9 15a2 2 0 1 0 0 4 2 2 0 0 0 0-4",
  shield: "M12 3 5 6v6c0 4 3 7 7 9 4-2 7-5 7-9V6z",
  sparkle: "m10 6 2 5 5 2-5 2-2 5-2-5-5-2 5-2zM18 3v5m-2.5-2.5h5",
  speaker: "M4 9v6h4l5 4V5L8 9zM16 9a4 4 0 0 1 0 6M18.5 6a8 8 0 0 1 0 12",
  spinner: "M12 5a7 7 0 1 1-7 7",
  stop: "M7 7h10v10H7z",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  undo: "M9 5 4 10l5 5M4 10h10a5 5 0 0 1 0 10h-3",
};

export type IconName = keyof typeof paths;

/** An icon is for the eye alone, unless it has a label. */
export function Icon({ name, label }: { name: IconName; label?: string }) {
  return (
    <svg
      class={`icon icon-${name}`}
      viewBox="0 0 24 24"
      role={label ? "img" : undefined}
      aria-label={label}
      aria-hidden={label ? undefined : true}
    >
      <path d={paths[name]} />
    </svg>
  );
}
