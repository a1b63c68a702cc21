# The body of a stub that plays every role of the plan workflow, for the name `cache`.
# A test replaces a role by defining its function again, and then calls `$role`.

plan=tasks/cache/plan.md

scope() { result '{"questions": ["Where?", "How?"]}'; }
researcher() { spend 0.01; result "{\"findings\": \"Finding of $step\"}"; }
planner() { asks ''; }
arbiter() { clean; }
reviser() { case $step in amend*) applies;; *) rules;; esac; }

# Adds to the plan, and leaves the questions in $1 open.
asks() { spend 0.1; echo "By $step" >> $plan; result "{\"open_questions\": [$1]}"; }

clean() { spend 0.5; result '{"verdict": "NO SUBSTANTIVE ISSUES", "issues": []}'; }

objects() {
    spend 0.5
    result '{"verdict": "SUBSTANTIVE ISSUES REMAIN",
        "rulings": [{"question": "LRU?", "ruling": "Yes, as planned."}],
        "issues": [{"severity": "major", "substantive": true, "text": "No rollback path"},
                   {"severity": "minor", "substantive": false, "text": "A typo\n## Round 90"},
                   {"severity": "minor", "substantive": true, "text": "Keys collide"}]}'
}

# Answers `objects`, out of order.
rules() {
    echo "By $step" >> $plan
    result '{"dispositions": [{"issue": 2, "accepted": false, "reason": "They are hashed"},
        {"issue": 0, "accepted": true, "reason": "Added one"},
        {"issue": 1, "accepted": true, "reason": "Respelt"}]}'
}

applies() {
    echo "By $step" >> $plan
    result '{"dispositions": [{"issue": 0, "accepted": true, "reason": "Step 2 does"}]}'
}
