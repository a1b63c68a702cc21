# The body of a stub that plays every role of a `tasks` step.
# $try numbers this role's runs for this task, from 1.
task=$LANEWORK_TASK try=1
[ -z "$task" ] || try=$((${step##*#} + 1))

worker() { build; }
senior() { worker; }
escalation() { worker; }
reviewer() { pass; }
security() { pass; }
scout() { echo "The scout's digest"; }

# A builder's result: its status, its check as JSON, its tests as JSON, and more fields.
report() {
    result "{\"status\": \"$1\", \"summary\": \"Built $task\", \"check\": $2, \"tests\": [$3]${4:+, $4}}"
}

# Makes the task's file and says so, with more fields in $1.
build() { echo "$task" > "$task.txt"; report complete "\"test -e $task.txt\"" '' "$1"; }

# A review: its verdict, and one finding's severity, title, file and line.
verdict() {
    result "{\"verdict\": \"$1\", \"summary\": \"Judged\", \"findings\": [{\"severity\": \"$2\",
        \"title\": \"$3\", \"file\": \"${4:-$task.txt}\", \"line\": ${5:-1}, \"scenario\": \"It breaks\"}]}"
}
pass() { result '{"verdict": "PASS", "summary": "Sound", "findings": []}'; }
reject() { verdict FAIL major "$@"; }

auditor() { audit; }
# An audit that fails the check named $1, if any, and proposes the tasks $2.
audit() {
    checks=
    for name in documentation-code-alignment adr-sync acceptance-criteria success-metrics; do
        if [ $name = "${1:-}" ]; then passed=false; else passed=true; fi
        checks="$checks${checks:+, }{\"name\": \"$name\", \"passed\": $passed, \"notes\": \"Saw $name\"}"
    done
    result "{\"checks\": [$checks], \"tasks\": [${2:-}]}"
}
# A task as JSON: its id, and the JSON of the ids that it is after.
proposed() { echo "{\"id\": \"$1\", \"title\": \"Do $1\", \"brief\": \"Why $1\", \"files\": [], \"after\": [${2:-}]}"; }
# How many times this role has been called in all, this call included.
turn() { grep -c "^start.*	$role	" "$calls/log"; }
