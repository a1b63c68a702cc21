# Scripted replies for `--rehearse`. The text and the costs are made up; the rig, the checkpoints
# and the journal are real.
replies:
  - step: plan
    delay: 0.4
    write:
      plan.md: |
        # Plan: a bin for deleted notes

        ## Today
        The notebook maps ids to text (notes.py:10), and `rm` deletes the entry (notes.py:24).

        ## Steps
        1. Store each note as `{"text", "binned_at"}`, reading a bare string as a note not binned.
        2. Have `rm` set `binned_at` and `restore` clear it. Add `ls --bin`.
        3. On every write, drop the notes that were binned more than 30 days ago.
    say: The plan is in plan.md.
    cost_usd: 0.11

  - step: review#0
    delay: 0.3
    write:
      review-notes.md: |
        ## critical: two writers lose a note
        Where: every step; notes.py:19-25
        What goes wrong: cron's `add` saves between a terminal's load and its save, and is overwritten.
        Smallest fix: hold a lock from load to save.
    say: One critical finding.
    cost_usd: 0.07
  - step: update#0
    delay: 0.3
    append:
      plan.md: "4. Hold `flock` on `.notes.lock` from load to save. Test with 50 `add`s at once.\n"
    say: "Accepted: two writers lose a note."
    cost_usd: 0.05

  - step: review#1
    delay: 0.3
    write:
      review-notes.md: |
        ## major: a crash while saving empties the notebook
        Where: step 1; notes.py:15
        What goes wrong: `write_text` truncates first, so a full disk leaves neither notes nor bin.
        Smallest fix: write a temporary file and rename it.
    say: One major finding.
    cost_usd: 0.07
  - step: update#1
    delay: 0.3
    append:
      plan.md: "5. Save through a temporary file and `os.replace`. Test with a write that fails.\n"
    say: "Accepted: a crash while saving empties the notebook."
    cost_usd: 0.05

  - step: review#2
    delay: 0.3
    write:
      review-notes.md: |
        No findings. Checked: each requirement has a step, old notebooks load, and a binned note
        keeps its id because `add` counts it (notes.py:21).
    say: No findings.
    cost_usd: 0.06
  - step: update#2
    delay: 0.2
    say: The review has no findings, so the plan stands.
    cost_usd: 0.02
