//! A WebSocket client written from RFC 6455, which shares no code with the server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use lanework_testkit::{Value, json};

/// The example in section 1.3 of the RFC.
const KEY: &str = "dGhlIHNhbXBsZSBub25jZQ==";
const ACCEPT: &str = "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=";
const MASK: [u8; 4] = [7, 31, 127, 211];

pub const TEXT: u8 = 1;
pub const BINARY: u8 = 2;
pub const CLOSE: u8 = 8;
pub const PING: u8 = 9;
pub const PONG: u8 = 10;

pub struct Client {
    stream: BufReader<TcpStream>,
    /// Every message so far.
    pub heard: Vec<Value>,
}

/// Sends a request with these headers, and returns the response's head.
pub fn http(port: u16, headers: &str) -> (String, BufReader<TcpStream>) {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    stream.write_all(format!("GET / HTTP/1.1\r\n{headers}\r\n").as_bytes()).unwrap();
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head).unwrap() > 0 {}
    (head, stream)
}

pub fn upgrade(host: &str) -> String {
    format!(
        "Host: {host}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {KEY}\r\n"
    )
}

pub fn frame(opcode: u8, payload: &[u8]) -> Vec<u8> {
    let mut bytes = vec![0x80 | opcode];
    match payload.len() {
        length @ ..126 => bytes.push(0x80 | length as u8),
        length @ ..65536 => {
            bytes.extend([&[0x80 | 126][..], &(length as u16).to_be_bytes()].concat())
        }
        length => bytes.extend([&[0x80 | 127][..], &(length as u64).to_be_bytes()].concat()),
    }
    bytes.extend(MASK);
    bytes.extend(payload.iter().zip(MASK.iter().cycle()).map(|(byte, mask)| byte ^ mask));
    bytes
}

pub fn command(kind: &str, data: Value) -> Vec<u8> {
    frame(TEXT, json!({"id": "c", "type": kind, "data": data}).to_string().as_bytes())
}

impl Client {
    pub fn connect(port: u16) -> Client {
        let (head, stream) = http(port, &upgrade(&format!("localhost:{port}")));
        assert!(head.starts_with("HTTP/1.1 101") && head.contains(ACCEPT), "{head}");
        Client { stream, heard: Vec::new() }
    }

    /// Connected, and past `server.ready`.
    pub fn join(port: u16, mode: &str) -> Client {
        let mut client = Client::connect(port);
        client.send("handshake", json!({"mode": mode}));
        client.until("server.ready");
        client
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.stream.get_mut().write_all(bytes).unwrap();
    }

    pub fn send(&mut self, kind: &str, data: Value) {
        self.write(&command(kind, data));
    }

    /// `None` once the connection has ended.
    pub fn frame(&mut self) -> Option<(u8, Vec<u8>)> {
        let mut take = |count: usize| {
            let mut bytes = vec![0; count];
            self.stream.read_exact(&mut bytes).ok().map(|()| bytes)
        };
        let number = |bytes: Vec<u8>| bytes.iter().fold(0, |sum, &byte| sum << 8 | byte as usize);
        let head = take(2)?;
        assert_eq!((head[0] & 0xf0, head[1] & 0x80), (0x80, 0), "a frame is whole and unmasked");
        let length = match head[1] {
            126 => number(take(2)?),
            127 => number(take(8)?),
            length => length.into(),
        };
        Some((head[0] & 0x0f, take(length)?))
    }

    /// `None` once the server has closed the connection.
    pub fn message(&mut self) -> Option<Value> {
        loop {
            match self.frame()? {
                (TEXT, text) => {
                    self.heard.push(serde_json::from_slice(&text).unwrap());
                    return self.heard.last().cloned();
                }
                (PING, payload) => self.write(&frame(PONG, &payload)),
                (opcode, payload) => {
                    assert_eq!(opcode, CLOSE);
                    let _ = self.stream.get_mut().write_all(&frame(CLOSE, &payload));
                    return None;
                }
            }
        }
    }

    /// The data of the next message of this type. A refusal on the way fails the test.
    #[track_caller]
    pub fn until(&mut self, kind: &str) -> Value {
        while let Some(mut message) = self.message() {
            if message["type"] == kind {
                return message["data"].take();
            }
            assert!(!is_refusal(&message), "instead of {kind}: {message}");
        }
        panic!("no {kind} in {:#?}", self.heard);
    }

    #[track_caller]
    pub fn ask(&mut self, kind: &str, data: Value, answer: &str) -> Value {
        self.send(kind, data);
        self.until(answer)
    }

    /// Gives a command, and returns the reason of the `server.idle` that follows.
    #[track_caller]
    pub fn step(&mut self, kind: &str, data: Value) -> Value {
        self.ask(kind, data, "server.idle")["reason"].take()
    }

    /// The data of the next error that is for this client alone.
    #[track_caller]
    pub fn refusal(&mut self) -> Value {
        let mut refusal =
            std::iter::from_fn(|| self.message()).find(is_refusal).expect("a refusal");
        assert_eq!(refusal["data"]["fatal"], false);
        refusal["data"].take()
    }

    #[track_caller]
    pub fn is_refused(&mut self, kind: &str, data: Value, why: &str) {
        self.send(kind, data);
        lanework_testkit::assert_has(self.refusal()["message"].as_str().unwrap(), &[why]);
    }

    pub fn history(&mut self) -> Vec<Value> {
        self.send("history.sync", Value::Null);
        let mut events = Vec::new();
        loop {
            let batch = self.until("history.batch");
            assert_eq!(batch["events"].as_array().unwrap().len(), 1);
            events.push(batch["events"][0].clone());
            if batch["hasMore"] == false {
                return events;
            }
        }
    }

    /// The data of the latest message of this type.
    #[track_caller]
    pub fn last(&self, kind: &str) -> &Value {
        &self.heard.iter().rfind(|message| message["type"] == kind).expect(kind)["data"]
    }

    /// Those of the messages so far that are from the event log.
    pub fn events(&self) -> Vec<Value> {
        self.heard.iter().filter(|message| has_id(message, "evt-")).cloned().collect()
    }

    pub fn read_to_the_end(&mut self) {
        while self.message().is_some() {}
        let _ = self.stream.get_ref().shutdown(std::net::Shutdown::Both);
    }
}

fn has_id(message: &Value, start: &str) -> bool {
    message["id"].as_str().is_some_and(|id| id.starts_with(start))
}

fn is_refusal(message: &Value) -> bool {
    message["type"] == "error" && !has_id(message, "evt-")
}
