# Scripted replies for `--rehearse`, which needs no agent or key.
replies:
  - step: summarize
    write:
      summary.md: |
        The wiki moves to a new server in March (notes.md).
    say: The summary is in summary.md.
  - step: verify
    write:
      summary.md: |
        The wiki moves to a new server in March, without its unused pages (notes.md).
        Whether old links will redirect is still open (notes.md).
    say: I added the archived pages and the open question.
