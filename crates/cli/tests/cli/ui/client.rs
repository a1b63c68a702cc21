//! A running `lanework ui`, and HTTP written out so that any header can be sent.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use lanework_testkit::{Invocation, Running, Value, World, wait_for};

const PATIENCE: Duration = Duration::from_secs(120);

pub struct Ui {
    pub process: Running,
    /// Such as `127.0.0.1:4000`.
    pub host: String,
    pub token: String,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    head: String,
    pub body: String,
}

/// One server-sent event.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sent {
    pub id: u64,
    pub event: String,
    pub data: Value,
}

pub struct Stream(BufReader<TcpStream>);

impl Ui {
    pub fn start(w: &World) -> Ui {
        Ui::of(w.lanework("ui --no-open"))
    }

    pub fn of(command: Invocation) -> Ui {
        let process = command.spawn();
        wait_for("the address", || process.stdout().contains('\n'));
        let line = process.stdout();
        let (host, rest) = line.strip_prefix("http://").unwrap().split_once("/#token=").unwrap();
        let token = rest.split(['&', '\n']).next().unwrap();
        Ui { host: host.into(), token: token.into(), process }
    }

    /// Sends `line`, such as `GET /`, with the usual headers. Each of `changed` replaces one of those,
    /// or with no value takes it away.
    pub fn send(&self, line: &str, changed: &[(&str, &str)], body: &str) -> Reply {
        let mut whole = String::new();
        self.open(line, changed, body).read_to_string(&mut whole).unwrap();
        let (head, body) = whole.split_once("\r\n\r\n").unwrap();
        Reply { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.send(&format!("GET {path}"), &[], "").is(200).json()
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.send(&format!("POST {path}"), &[], &body.to_string())
    }

    pub fn follow(&self, path: &str, changed: &[(&str, &str)]) -> Stream {
        let mut stream = Stream(BufReader::new(self.open(&format!("GET {path}"), changed, "")));
        let head = stream.paragraph().join("\n");
        assert!(head.contains(" 200 ") && head.contains("text/event-stream"), "{head}");
        stream
    }

    fn open(&self, line: &str, changed: &[(&str, &str)], body: &str) -> TcpStream {
        let (bearer, length) = (format!("Bearer {}", self.token), body.len().to_string());
        let usual = [
            ("Host", &*self.host),
            ("Authorization", &bearer),
            ("Content-Type", "application/json"),
            ("Content-Length", &length),
        ];
        let kept = usual.iter().filter(|(name, _)| changed.iter().all(|(other, _)| name != other));
        let headers = kept.chain(changed).filter(|(_, value)| !value.is_empty());
        let headers: String = headers.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let mut socket = TcpStream::connect(&self.host).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        // In this version a body is not chunked, and ends with the connection.
        socket.write_all(format!("{line} HTTP/1.0\r\n{headers}\r\n{body}").as_bytes()).unwrap();
        socket
    }
}

impl Reply {
    #[track_caller]
    pub fn is(self, status: u16) -> Reply {
        assert_eq!(self.status, status, "{}", self.body);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Reply {
        assert!(self.body.contains(text), "no {text:?} in {}", self.body);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

impl Stream {
    /// Every event up to the first that `is_last`, and that one.
    pub fn until(&mut self, is_last: impl Fn(&Sent) -> bool) -> Vec<Sent> {
        let mut all: Vec<Sent> = Vec::new();
        let began = Instant::now();
        while !all.last().is_some_and(&is_last) {
            let mut sent = Sent::default();
            for line in self.paragraph() {
                match line.split_once(": ") {
                    Some(("id", id)) => sent.id = id.parse().unwrap(),
                    Some(("event", event)) => sent.event = event.into(),
                    Some(("data", data)) => sent.data = serde_json::from_str(data).unwrap(),
                    _ => {}
                }
            }
            assert!(began.elapsed() < PATIENCE, "it did not come, after {:?}", all.last());
            all.extend(Some(sent).filter(|sent| !sent.event.is_empty()));
        }
        all
    }

    /// The lines that there are now.
    pub fn backlog(&mut self) -> Vec<Sent> {
        let mut all = self.until(|sent| sent.event == "change");
        all.pop();
        all
    }

    fn paragraph(&mut self) -> Vec<String> {
        let lines = (&mut self.0).lines().map(Result::unwrap);
        let lines: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        assert!(!lines.is_empty(), "the stream ended");
        lines
    }
}
