project_name: "Timesheet"
default_status: "To Do"
statuses: ["To Do", "In Progress", "Done"]
