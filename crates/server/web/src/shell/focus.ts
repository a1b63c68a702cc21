/** Puts the keyboard at the start of the screen. */
export function focusScreen(): void {
  document.querySelector("main")?.focus({ preventScroll: true });
}
