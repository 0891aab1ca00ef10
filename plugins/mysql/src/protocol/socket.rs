//! A blocking socket whose every wait can be cancelled.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use loadline_sdk::{Cancellation, Error};
use socket2::TcpKeepalive;

use crate::server::Server;

const CANCELLATION_POLL: Duration = Duration::from_millis(50);
const KEEPALIVE: Duration = Duration::from_secs(30);

/// A cancellation or a missed deadline is an [`Error`] inside an [`io::Error`].
pub(super) struct Socket {
    inner: socket2::Socket,
    pub(super) cancellation: Cancellation,
    pub(super) deadline: Option<Instant>,
}

impl Socket {
    /// Its deadline is the `connect_timeout`.
    pub(super) fn connect(server: &Server, cancellation: &Cancellation) -> io::Result<Self> {
        let deadline = Some(Instant::now() + server.connect_timeout);
        let (server, (sender, receiver)) = (server.clone(), mpsc::channel());
        // Neither a name's lookup nor a connection's start can be interrupted.
        thread::spawn(move || drop(sender.send(open(&server))));
        loop {
            check(cancellation, deadline)?;
            match receiver.recv_timeout(CANCELLATION_POLL) {
                Ok(inner) => {
                    return Ok(Self {
                        inner: inner?,
                        cancellation: cancellation.clone(),
                        deadline,
                    });
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(error) => return Err(io::Error::other(error)),
            }
        }
    }

    fn wait(
        &mut self,
        mut attempt: impl FnMut(&mut socket2::Socket) -> io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            check(&self.cancellation, self.deadline)?;
            match attempt(&mut self.inner) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                done => return done,
            }
        }
    }
}

fn open(server: &Server) -> io::Result<socket2::Socket> {
    let socket = match &server.socket {
        Some(path) => socket2::Socket::from(UnixStream::connect(path)?),
        None => {
            let socket = socket2::Socket::from(TcpStream::connect((&*server.host, server.port))?);
            socket.set_tcp_nodelay(true)?;
            socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE))?;
            socket
        }
    };
    socket.set_read_timeout(Some(CANCELLATION_POLL))?;
    socket.set_write_timeout(Some(CANCELLATION_POLL))?;
    Ok(socket)
}

fn check(cancellation: &Cancellation, deadline: Option<Instant>) -> io::Result<()> {
    if deadline.is_some_and(|deadline| Instant::now() > deadline) {
        let late = Error::transient("the server did not answer in time");
        return Err(io::Error::other(late.hint("see `connect_timeout`")));
    }
    cancellation.check().map_err(io::Error::other)
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.wait(|socket| socket.read(buffer))
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.wait(|socket| socket.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
