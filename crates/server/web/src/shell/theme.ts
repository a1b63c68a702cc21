import { stored } from "../storage";

const chosen = stored("localStorage", "theme");

export function applyTheme(): void {
  const theme = chosen.get();
  if (theme) document.documentElement.dataset.theme = theme;
}

/** Choosing what the system has anyway goes back to following it. */
export function toggleTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = system === "dark" ? "light" : "dark";
  chosen.set(chosen.get() === other ? "system" : other);
  applyTheme();
}
