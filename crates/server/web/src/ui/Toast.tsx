import { useEffect, useState } from "preact/hooks";

const SHOWN_MS = 5000;
const messages = new EventTarget();

/** Says for a moment that something was done. */
export function toast(message: string): void {
  messages.dispatchEvent(new CustomEvent("toast", { detail: message }));
}

export function Toast() {
  const [message, setMessage] = useState("");
  useEffect(() => {
    let timer: number | undefined;
    const show = (event: Event) => {
      setMessage((event as CustomEvent<string>).detail);
      clearTimeout(timer);
      timer = window.setTimeout(() => setMessage(""), SHOWN_MS);
    };
    messages.addEventListener("toast", show);
    return () => messages.removeEventListener("toast", show);
  }, []);
  return (
    <div class="toast" role="status">
      {message && <p class="lines">{message}</p>}
    </div>
  );
}
