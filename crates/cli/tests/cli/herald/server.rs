//! A server on loopback that keeps what it is sent, over HTTP/1.1 or as gRPC.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use lanework_testkit::{Value, wait_for};

#[derive(Clone)]
pub struct Request {
    pub path: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
    /// Whether it was answered with success.
    pub is_taken: bool,
}

/// An answer that never comes.
pub const HANG: &str = "";
pub const OK: &str = "200 OK";

#[derive(Default)]
struct Shared {
    requests: Vec<Request>,
    answers: Vec<String>,
}

#[derive(Clone)]
pub struct Server {
    pub url: String,
    shared: Arc<Mutex<Shared>>,
}

impl Server {
    pub fn http(answers: &[&str]) -> Server {
        Server::start(answers, |server, stream| server.serve_http(stream).unwrap_or_default())
    }

    /// It knows only [`OK`] and [`HANG`].
    pub fn grpc(answers: &[&str]) -> Server {
        Server::start(answers, |server, stream| {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(server.serve_grpc(stream));
        })
    }

    /// Each is a status and any header lines. They are given in turn, and the last for good.
    pub fn answer(&self, answers: &[&str]) {
        self.shared.lock().unwrap().answers = answers.iter().map(|&it| it.into()).collect();
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.lock().unwrap().requests.clone()
    }

    pub fn notices(&self) -> Vec<Value> {
        self.requests().iter().map(|it| serde_json::from_slice(&it.body).unwrap()).collect()
    }

    #[track_caller]
    pub fn wait_for(&self, count: usize) {
        wait_for("a request", || self.requests().len() >= count);
    }

    fn start(answers: &[&str], serve: fn(Server, TcpStream)) -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Server { url, shared: Arc::default() };
        server.answer(answers);
        let own = server.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = own.clone();
                thread::spawn(move || serve(server, stream));
            }
        });
        server
    }

    fn take(&self, path: &str, headers: BTreeMap<String, String>, body: Vec<u8>) -> String {
        let mut shared = self.shared.lock().unwrap();
        let answer = shared.answers[0].clone();
        if shared.answers.len() > 1 {
            shared.answers.remove(0);
        }
        shared.requests.push(Request { path: path.into(), headers, body, is_taken: answer == OK });
        answer
    }

    fn serve_http(&self, stream: TcpStream) -> Option<()> {
        let mut reader = BufReader::new(&stream);
        let mut lines =
            reader.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty());
        let first = lines.next()?;
        let header =
            |line: String| line.split_once(": ").map(|(a, b)| (a.to_lowercase(), b.into()));
        let headers: BTreeMap<String, String> = lines.filter_map(header).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |it| it.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        let answer = self.take(first.split(' ').nth(1)?, headers, body);
        if answer != HANG {
            let rest = "content-length: 0\r\nconnection: close\r\n\r\n";
            (&stream).write_all(format!("HTTP/1.1 {answer}\r\n{rest}").as_bytes()).ok()?;
        }
        reader.read_to_end(&mut Vec::new()).ok().map(drop)
    }

    async fn serve_grpc(self, stream: TcpStream) -> Option<()> {
        stream.set_nonblocking(true).ok()?;
        let stream = tokio::net::TcpStream::from_std(stream).ok()?;
        let mut connection = h2::server::handshake(stream).await.ok()?;
        loop {
            let ((request, mut respond), server) = (connection.accept().await?.ok()?, self.clone());
            tokio::spawn(async move {
                let ((head, mut stream), mut body) = (request.into_parts(), Vec::new());
                while let Some(bytes) = stream.data().await {
                    let bytes = bytes.ok()?;
                    stream.flow_control().release_capacity(bytes.len()).ok()?;
                    body.extend(bytes);
                }
                let headers = head.headers.iter();
                let headers = headers.map(|(a, b)| (a.to_string(), b.to_str().unwrap().into()));
                if server.take(head.uri.path(), headers.collect(), body) == HANG {
                    std::future::pending::<()>().await;
                }
                let response = http::Response::builder().header("content-type", "application/grpc");
                let mut reply = respond.send_response(response.body(()).ok()?, false).ok()?;
                // An empty message, uncompressed.
                reply.send_data(vec![0; 5].into(), false).ok()?;
                let status = (http::HeaderName::from_static("grpc-status"), 0.into());
                reply.send_trailers(http::HeaderMap::from_iter([status])).ok()
            });
        }
    }
}
