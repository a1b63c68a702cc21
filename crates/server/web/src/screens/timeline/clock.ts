import type { Timeline } from "../../api/types";

/** Time with the gaps between a run's sessions taken out, so that a night of waiting takes no room. */
export interface LiveClock {
  length: number;
  /** Where each session but the first begins. */
  resumes: number[];
  fromWall(time: number): number;
  toWall(live: number): number;
}

export function liveClock(sessions: Timeline["sessions"]["items"], now: number): LiveClock {
  let length = 0;
  const stretches = sessions.map(({ start, end, live }) => {
    const stretch = { start, offset: length, length: Math.max(end, live ? now : start) - start };
    length += stretch.length;
    return stretch;
  });
  return {
    length: Math.max(1, length),
    resumes: stretches.slice(1).map(({ offset }) => offset),
    fromWall(time) {
      const stretch = stretches.findLast(({ start }) => start <= time);
      return stretch ? stretch.offset + Math.min(time - stretch.start, stretch.length) : 0;
    },
    toWall(live) {
      const stretch = stretches.findLast(({ offset }) => offset <= live);
      return Math.round(stretch ? stretch.start + live - stretch.offset : 0);
    },
  };
}
