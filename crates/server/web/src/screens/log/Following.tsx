import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Paging } from "../../ui/Pager";

const NEAR_THE_END_PX = 24;

/** A pane that keeps to the end of the newest page as it grows, unless the reader has scrolled up. */
export function Following({
  label,
  paging: { newest, from },
  children,
}: {
  label: string;
  paging: Paging;
  children: ComponentChildren;
}) {
  const pane = useRef<HTMLDivElement>(null);
  const following = useRef(newest);
  useLayoutEffect(() => {
    following.current = newest;
    pane.current?.scrollTo(0, 0);
  }, [newest, from]);
  useLayoutEffect(() => {
    if (following.current) pane.current?.scrollTo(0, pane.current.scrollHeight);
  });
  return (
    <div
      ref={pane}
      class="card scroller pane"
      role="region"
      aria-label={label}
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        following.current = newest && scrollHeight - scrollTop - clientHeight < NEAR_THE_END_PX;
      }}
    >
      {children}
    </div>
  );
}
