// Browsers may refuse storage, as some do for a file:// page. The value then lasts as long as the page.

export interface Stored {
  get(): string | null;
  set(value: string): void;
}

export function stored(area: "localStorage" | "sessionStorage", name: string): Stored {
  const key = `lanework.${name}`;
  let value: string | null = null;
  return {
    get() {
      try {
        return value ?? window[area].getItem(key);
      } catch {
        return null;
      }
    },
    set(next) {
      value = next;
      try {
        window[area].setItem(key, next);
      } catch {
        // It is still kept above.
      }
    },
  };
}
