"""A notebook in one JSON file: notes.py add TEXT | ls | rm ID."""

import json
import sys
from pathlib import Path

NOTEBOOK = Path.home() / ".notes.json"


def load() -> dict[str, str]:
    return json.loads(NOTEBOOK.read_text()) if NOTEBOOK.exists() else {}


def save(notes: dict[str, str]) -> None:
    NOTEBOOK.write_text(json.dumps(notes, indent=2))


def main(command: str, *words: str) -> None:
    notes = load()
    if command == "add":
        notes[str(max(map(int, notes), default=0) + 1)] = " ".join(words)
        save(notes)
    elif command == "rm":
        del notes[words[0]]
        save(notes)
    else:
        for number, text in notes.items():
            print(number, text)


if __name__ == "__main__":
    main(*sys.argv[1:] or ["ls"])
