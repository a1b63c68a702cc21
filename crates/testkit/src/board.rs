//! A Backlog.md board, a gate, and a stub that plays a task's crew.

use crate::{Invocation, World};

/// Where task `number` is in the project.
pub fn task_file(number: u32) -> String {
    format!("backlog/tasks/task-{number} - Job-{number}.md")
}

impl World {
    /// Writes a board of `count` tasks, a [gate](Self::gate) that passes and a LOOP.md that names
    /// it, and commits none of them.
    pub fn board(&self, count: u32) {
        let config = "project_name: Demo\nstatuses: [To Do, In Progress, Done]\n";
        self.project.write("backlog/config.yml", config);
        (1..=count).for_each(|number| self.task(number, ""));
        self.gate("");
        self.loop_file("");
    }

    /// Writes `TASK-number`, called `Job number`. `fields` are more lines of its front matter.
    pub fn task(&self, number: u32, fields: &str) {
        let fields: String = fields.lines().map(|line| format!("{}\n", line.trim())).collect();
        let text = format!(
            "---\nid: TASK-{number}\ntitle: Job {number}\nstatus: To Do\n{fields}---\n\n\
             ## Description\n\nAdd the file TASK-{number}.txt.\n\n\
             ## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [ ] #1 The file is there\n<!-- AC:END -->\n"
        );
        self.project.write(&task_file(number), text);
    }

    /// Writes a spec. Each task is a heading, and any lines that go under it.
    pub fn spec(&self, path: &str, tasks: &[&str]) {
        let step = |task| format!("### {task}\n\n**Acceptance Criteria:**\n\n- [ ] It works\n\n");
        let head = "# Export to CSV\n\n| Field | Value |\n|---|---|\n| Source Issue | acme/app#12 |\n\
                    | Source Issue | acme/other#3 |\n\n## Goal\n\nReports can be saved.\n\n## Steps\n\n";
        self.project.write(path, head.to_owned() + &tasks.iter().map(step).collect::<String>());
    }

    /// Writes LOOP.md, with `rest` after the keys that it must have.
    pub fn loop_file(&self, rest: &str) {
        let keys = "tier: routine\ngate: sh gate.sh\nci-required: none\ngrafana-stack: none";
        self.project.write("LOOP.md", format!("# Loop: demo\n{keys}\n{rest}\n"));
    }

    /// Writes `gate.sh`, which logs its stage and then runs `body` with `$stage` and `await NAME`.
    pub fn gate(&self, body: &str) {
        let prelude = r#"stage=$LANEWORK_STAGE; echo "$stage" >> "$OUT/gates"
await() { until [ -e "$OUT/$1" ]; do sleep 0.01; done; }"#;
        self.project.write("gate.sh", format!("{prelude}\n{body}\n"));
    }

    /// The stage of each run of the gate.
    pub fn gates(&self) -> Vec<String> {
        let log = if self.out.has("gates") { self.out.read("gates") } else { String::new() };
        log.lines().map(String::from).collect()
    }

    /// Installs a [stub](Self::stub) that calls the shell function named for its role. `roles`
    /// redefine those of `crew.sh`, where each task is built and passed at once.
    pub fn crew(&self, roles: &str) {
        self.stub(&format!("{}\n{roles}\n$role", include_str!("crew.sh")));
    }

    /// Works the board with the [crew](Self::crew).
    pub fn work(&self, flags: &str) -> Invocation {
        self.lanework("work --agent exec:stub").words(flags)
    }

    /// The tasks in the trailers of the current branch, oldest first.
    #[track_caller]
    pub fn landed(&self) -> Vec<String> {
        self.landed_on("HEAD")
    }

    #[track_caller]
    pub fn landed_on(&self, branch: &str) -> Vec<String> {
        let log =
            self.git(&format!("log --reverse --format=%(trailers:key=Task,valueonly) {branch}"));
        log.split_whitespace().map(String::from).collect()
    }

    /// The role of each call for a task.
    pub fn roles(&self, task: &str) -> Vec<String> {
        let calls = self.calls().into_iter().filter(|call| call.is_for(task));
        calls.map(|call| call.role).collect()
    }

    /// The prompt of each call of one role for a task.
    pub fn briefs(&self, role: &str, task: &str) -> Vec<String> {
        let calls = self.calls().into_iter().filter(|call| call.role == role && call.is_for(task));
        calls.map(|call| call.prompt).collect()
    }

    /// The text of the closeout with the highest number.
    #[track_caller]
    pub fn closeout(&self) -> String {
        let codex = self.project.sub("codex");
        let name = codex.names().into_iter().rfind(|name| name.starts_with("closeout-"));
        codex.read(&name.expect("there is no closeout"))
    }

    /// Waits until a stub or a gate has made `$OUT/name`.
    #[track_caller]
    pub fn wait_for_file(&self, name: &str) {
        crate::wait_for(name, || self.out.has(name));
    }
}

impl crate::Call {
    fn is_for(&self, task: &str) -> bool {
        self.step.contains(&format!("[{task}]"))
    }
}
