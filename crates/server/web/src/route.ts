import { useEffect, useState } from "preact/hooks";
import { adoptToken } from "./api/token";

/** The address of one of a run's screens: `runLink(id, "tasks", "TASK-7")`. */
export const runLink = (run: string, ...screen: string[]) =>
  `#/runs/${[run, ...screen].map(encodeURIComponent).join("/")}`;

export function go(link: string): void {
  location.hash = link;
}

function readRoute(): string[] {
  adoptToken();
  const parts = location.hash.split("/").slice(1).filter(Boolean);
  try {
    return parts.map(decodeURIComponent);
  } catch {
    return parts;
  }
}

/** The parts of the address after `#/`. */
export function useRoute(): string[] {
  const [route, setRoute] = useState(readRoute);
  useEffect(() => {
    const follow = () => setRoute(readRoute());
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
