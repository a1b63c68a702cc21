//! A client of `lanework mcp`. Every line that the server prints must be a message.

use std::io::{BufRead, BufReader, PipeReader, PipeWriter, Write};

use lanework_testkit::{Running, Value, World, json};

pub struct Client {
    pub server: Running,
    /// What the server answered to `initialize`.
    pub greeting: Value,
    requests: PipeWriter,
    replies: BufReader<PipeReader>,
    last_id: u64,
}

impl Client {
    pub fn connect(w: &World) -> Client {
        let ((stdin, requests), (replies, stdout)) =
            (std::io::pipe().unwrap(), std::io::pipe().unwrap());
        let server = w.lanework("mcp").stdin(stdin).stdout(stdout).leading().spawn();
        let replies = BufReader::new(replies);
        let mut client = Client { server, greeting: Value::Null, requests, replies, last_id: 0 };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {},
            "clientInfo": {"name": "test", "version": "1"}});
        client.greeting = client.request("initialize", hello)["result"].take();
        client.write(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.reply_to(id)
    }

    /// Does not wait for the reply. Returns the request's id.
    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        );
        self.last_id
    }

    /// Asserts that it is the next message.
    #[track_caller]
    pub fn reply_to(&mut self, id: u64) -> Value {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        let reply: Value = serde_json::from_str(&line).expect(&line);
        assert_eq!((&reply["jsonrpc"], &reply["id"]), (&json!("2.0"), &json!(id)), "{line}");
        reply
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.outcome(tool, arguments, false)
    }

    /// The error and its fix.
    #[track_caller]
    pub fn refused(&mut self, tool: &str, arguments: Value) -> String {
        let refusal = self.outcome(tool, arguments, true);
        ["error", "fix"].map(|part| refusal[part].as_str().unwrap_or_default()).join("\n")
    }

    /// Waits until the run is not live, whatever it asks meanwhile.
    pub fn settled(&mut self, run: &Value) -> Value {
        let mut status = Value::Null;
        lanework_testkit::wait_for("the run to settle", || {
            status = self.call("status", json!({"run": run, "wait_s": 60}));
            status["state"] != "running"
        });
        status
    }

    /// Closes the server's input, and waits for it to exit.
    #[track_caller]
    pub fn hang_up(self) {
        drop(self.requests);
        self.server.exits(0);
    }

    #[track_caller]
    fn outcome(&mut self, tool: &str, arguments: Value, is_error: bool) -> Value {
        let mut reply = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        assert_eq!(reply["result"]["isError"], is_error, "{reply}");
        let text = reply["result"]["content"][0]["text"].as_str().unwrap();
        assert!(text.len() <= 24_000, "a result of {} bytes", text.len());
        assert_eq!(text.parse::<Value>().unwrap(), reply["result"]["structuredContent"]);
        reply["result"]["structuredContent"].take()
    }

    fn write(&mut self, message: Value) {
        writeln!(self.requests, "{message}").unwrap();
    }
}
