//! A line to the server that is cut once, at a chosen statement.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::server::SERVERS;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Cut {
    /// The statement never arrives, and the server sees the connection close.
    Before,
    /// It never arrives, and the server is left waiting.
    BeforeUnnoticed,
    /// It takes effect, and the answer is lost.
    After,
}

pub(super) struct Proxy {
    pub(super) port: u16,
    pub(super) has_cut: Arc<AtomicBool>,
}

impl Proxy {
    /// Cuts at the first `statement` that follows `after` on one connection. The line must be plain.
    pub(super) fn start(after: &'static str, statement: &'static str, cut: Cut) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { port: listener.local_addr().unwrap().port(), has_cut: Arc::default() };
        let has_cut = proxy.has_cut.clone();
        let left_open = Arc::new(Mutex::new(Vec::new()));
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let mut server =
                    TcpStream::connect(format!("127.0.0.1:{}", SERVERS["port"])).unwrap();
                let [mut answers, mut back] = [&server, &client].map(|it| it.try_clone().unwrap());
                for stream in [&server, &client] {
                    stream.set_nodelay(true).unwrap();
                }
                thread::spawn(move || std::io::copy(&mut answers, &mut back));
                let (has_cut, left_open) = (has_cut.clone(), left_open.clone());
                thread::spawn(move || {
                    let (mut buffer, mut is_armed) = (vec![0; 1 << 16], false);
                    while let Ok(length @ 1..) = client.read(&mut buffer) {
                        let text = String::from_utf8_lossy(&buffer[..length]);
                        is_armed |= text.contains(after);
                        let is_cut = is_armed
                            && text.contains(statement)
                            && !has_cut.swap(true, Ordering::SeqCst);
                        if is_cut {
                            client.shutdown(Shutdown::Both).unwrap();
                        }
                        if is_cut && cut == Cut::BeforeUnnoticed {
                            return left_open.lock().unwrap().push(server);
                        }
                        if (is_cut && cut == Cut::Before)
                            || server.write_all(&buffer[..length]).is_err()
                        {
                            break;
                        }
                    }
                    let _ = server.shutdown(Shutdown::Write);
                });
            }
        });
        proxy
    }
}
