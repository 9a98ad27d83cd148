//! An HTTP server on loopback that serves ranges of objects in memory, and misbehaves when it is told to.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Clone, Debug)]
pub struct Request {
    /// As it came, with its query.
    pub target: String,
    /// By their names in lower case.
    pub headers: HashMap<String, String>,
}

impl Request {
    pub fn range(&self) -> Option<Range<usize>> {
        let (first, last) = self.headers.get("range")?.strip_prefix("bytes=")?.split_once('-')?;
        Some(first.parse().ok()?..last.parse::<usize>().ok()? + 1)
    }
}

#[derive(Default)]
pub struct Response {
    pub status: u16,
    pub headers: HashMap<&'static str, String>,
    pub body: Vec<u8>,
    /// The connection closes after so many bytes of the body.
    pub cut_at: Option<usize>,
    /// Nothing is sent, and the connection stays open.
    pub is_silent: bool,
    /// It is held back until the server has had so many requests.
    pub awaits: usize,
}

impl Response {
    pub fn of(status: u16, body: &str) -> Self {
        Self { status, body: body.into(), ..Self::default() }
    }

    pub fn redirect(to: String) -> Self {
        Self { status: 302, headers: [("Location", to)].into(), ..Self::default() }
    }
}

type Meddler = dyn FnMut(&Request, &mut Response) + Send;

#[derive(Default)]
struct State {
    /// With their tags.
    objects: HashMap<String, (Vec<u8>, String)>,
    meddler: Option<Box<Meddler>>,
    requests: Vec<Request>,
    sent: usize,
}

impl State {
    fn answer(&mut self, request: Request) -> Response {
        let mut response =
            match (self.objects.get(request.target.split('?').next().unwrap()), request.range()) {
                (Some((bytes, _)), Some(range)) if range.start >= bytes.len() => Response::of(416, ""),
                (Some((bytes, tag)), Some(Range { start, end })) => {
                    let end = end.min(bytes.len());
                    let range = format!("bytes {start}-{}/{}", end - 1, bytes.len());
                    let headers = [("ETag", tag.clone()), ("Content-Range", range)].into();
                    Response { status: 206, headers, body: bytes[start..end].to_vec(), ..Response::default() }
                }
                _ => Response::of(404, "<Error><Code>NoSuchKey</Code></Error>"),
            };
        self.meddler.iter_mut().for_each(|meddle| meddle(&request, &mut response));
        self.sent += response.body.len();
        self.requests.push(request);
        response
    }
}

#[derive(Clone)]
pub struct Server {
    pub origin: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { origin: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let own = server.clone();
        thread::spawn(move || {
            for (stream, own) in listener.incoming().flatten().zip(std::iter::repeat(own)) {
                thread::spawn(move || own.serve(&stream));
            }
        });
        server
    }

    /// Stores an object under a path as requests spell it, and returns its URL.
    pub fn put(&self, path: &str, bytes: &[u8]) -> String {
        let tag = format!("\"{:x}\"", RandomState::new().hash_one(path));
        self.state.lock().unwrap().objects.insert(path.into(), (bytes.into(), tag));
        format!("{}{path}", self.origin)
    }

    pub fn delete(&self, path: &str) {
        self.state.lock().unwrap().objects.remove(path);
    }

    /// From now on, `meddle` may change each response.
    pub fn meddle(&self, meddle: impl FnMut(&Request, &mut Response) + Send + 'static) {
        self.state.lock().unwrap().meddler = Some(Box::new(meddle));
    }

    /// The requests, and the bytes of their responses, since the last call.
    pub fn take_traffic(&self) -> (Vec<Request>, usize) {
        let state = &mut *self.state.lock().unwrap();
        (std::mem::take(&mut state.requests), std::mem::take(&mut state.sent))
    }

    fn serve(&self, mut stream: &TcpStream) -> Option<()> {
        stream.set_nodelay(true).ok()?;
        let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
        loop {
            let target = lines.next()?.split(' ').nth(1)?.to_owned();
            let field =
                |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.into()));
            let headers = lines.by_ref().map_while(field).collect();
            let Response { status, headers, body, cut_at, is_silent, awaits } =
                self.state.lock().unwrap().answer(Request { target, headers });
            while self.state.lock().unwrap().requests.len() < awaits {
                thread::sleep(std::time::Duration::from_millis(1));
            }
            if is_silent {
                continue;
            }
            let fields =
                String::from_iter(headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
            let head = format!("HTTP/1.1 {status} -\r\n{fields}Content-Length: {}\r\n\r\n", body.len());
            stream.write_all(&[head.as_bytes(), &body[..cut_at.unwrap_or(body.len())]].concat()).ok()?;
            cut_at.is_none().then_some(())?;
        }
    }
}
