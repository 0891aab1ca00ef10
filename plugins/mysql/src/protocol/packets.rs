//! Frames the bytes of a connection as packets, and turns the server's errors into ours.

use std::io::{self, Read, Write};
use std::ops::Range;

use loadline_sdk::{Error, ErrorKind, Result};
use rustls::{ClientConnection, Stream};

use super::socket::Socket;
use super::tls;

const HEADER_BYTES: usize = 4;
/// A part of this length says that another part of the same packet follows.
const LONGEST_PART: usize = 0xFF_FFFF;
/// The upper limit of `max_allowed_packet`.
pub(super) const MAX_PACKET_BYTES: usize = 1 << 30;
const BUFFER_BYTES: usize = 256 << 10;
const ERROR: u8 = 0xFF;
/// Too many connections, a shutdown, a lost or killed connection, a lock that was not had, a table
/// that changed under the snapshot, or a proxy that has lost its server.
const TRANSIENT: [u16; 20] = [
    1040, 1053, 1152, 1158, 1159, 1160, 1161, 1203, 1205, 1213, 1226, 1317, 1412, 1615, 1927, 2006,
    2013, 3572, 4031, 9001,
];

pub(super) struct Packets {
    socket: Socket,
    tls: Option<ClientConnection>,
    buffer: Vec<u8>,
    /// The bytes of the buffer that have come and are not yet read.
    unread: Range<usize>,
    /// The last packet that came in several parts.
    joined: Vec<u8>,
    sequence: u8,
    /// Whether a packet has had another number than the next, as after one that was dropped.
    is_out_of_step: bool,
}

impl Packets {
    pub(super) fn new(socket: Socket) -> Self {
        let buffer = vec![0; BUFFER_BYTES];
        Self {
            socket,
            tls: None,
            buffer,
            unread: 0..0,
            joined: Vec::new(),
            sequence: 0,
            is_out_of_step: false,
        }
    }

    pub(super) fn socket(&mut self) -> &mut Socket {
        &mut self.socket
    }

    pub(super) fn start_tls(&mut self, mut tls: ClientConnection) -> Result<()> {
        // Bytes that came in the clear must not pass for what follows.
        if !self.unread.is_empty() {
            return Err(malformed());
        }
        let failed =
            |error: io::Error| error.downcast::<rustls::Error>().map_or_else(lost, tls::failure);
        tls.complete_io(&mut self.socket).map_err(failed)?;
        self.tls = Some(tls);
        Ok(())
    }

    pub(super) fn begin_command(&mut self) {
        self.sequence = 0;
    }

    pub(super) fn write(&mut self, packet: &[u8]) -> Result<()> {
        let mut bytes = Vec::new();
        let closing = packet.len().is_multiple_of(LONGEST_PART).then_some(&[][..]);
        for part in packet.chunks(LONGEST_PART).chain(closing) {
            bytes.extend((part.len() as u32 | u32::from(self.sequence) << 24).to_le_bytes());
            bytes.extend(part);
            self.sequence = self.sequence.wrapping_add(1);
        }
        let written = match &mut self.tls {
            Some(tls) => {
                let mut stream = Stream::new(tls, &mut self.socket);
                stream.write_all(&bytes).and_then(|()| stream.flush())
            }
            None => self.socket.write_all(&bytes),
        };
        written.map_err(lost)
    }

    /// The next packet, unless it is an error.
    #[inline]
    pub(super) fn read(&mut self) -> Result<&[u8]> {
        let part = self.read_part()?;
        let packet = if part.len() < LONGEST_PART {
            &self.buffer[part]
        } else {
            self.join(part)?;
            &self.joined
        };
        match packet {
            [ERROR, low, high, rest @ ..] => Err(refusal(u16::from_le_bytes([*low, *high]), rest)),
            _ if self.is_out_of_step => Err(malformed()),
            _ => Ok(packet),
        }
    }

    #[cold]
    fn join(&mut self, mut part: Range<usize>) -> Result<()> {
        self.joined.clear();
        while self.joined.len() <= MAX_PACKET_BYTES {
            self.joined.extend(&self.buffer[part.clone()]);
            if part.len() < LONGEST_PART {
                return Ok(());
            }
            part = self.read_part()?;
        }
        Err(Error::data("a row is longer than the limit of 1 GiB"))
    }

    #[inline]
    fn read_part(&mut self) -> Result<Range<usize>> {
        let start = self.take(HEADER_BYTES)?.start;
        let header = &self.buffer[start..start + HEADER_BYTES];
        self.is_out_of_step |= header[3] != self.sequence;
        self.sequence = header[3].wrapping_add(1);
        self.take(u32::from_le_bytes([header[0], header[1], header[2], 0]) as usize)
    }

    /// Where the next bytes lie in the buffer.
    #[inline]
    fn take(&mut self, count: usize) -> Result<Range<usize>> {
        if self.unread.len() < count {
            self.receive(count).map_err(lost)?;
        }
        self.unread.start += count;
        Ok(self.unread.start - count..self.unread.start)
    }

    #[inline(never)]
    fn receive(&mut self, count: usize) -> io::Result<()> {
        self.buffer.copy_within(self.unread.clone(), 0);
        self.buffer.resize(self.buffer.len().max(count), 0);
        self.unread = 0..self.unread.len();
        while self.unread.end < count {
            let room = &mut self.buffer[self.unread.end..];
            let length = match &mut self.tls {
                Some(tls) => Stream::new(tls, &mut self.socket).read(room)?,
                None => self.socket.read(room)?,
            };
            if length == 0 {
                return Err(io::Error::other("the server has closed the connection"));
            }
            self.unread.end += length;
        }
        Ok(())
    }
}

#[cold]
pub(super) fn malformed() -> Error {
    Error::transient("the answer does not follow MySQL's protocol")
        .hint("check the host and the port")
}

#[cold]
pub(super) fn lost(error: io::Error) -> Error {
    error.downcast::<Error>().unwrap_or_else(Error::transient)
}

#[cold]
fn refusal(code: u16, rest: &[u8]) -> Error {
    // An error that comes before the login has no SQLSTATE.
    let with_state = rest.strip_prefix(b"#").and_then(|it| it.split_at_checked(5));
    let (state, message) = with_state.unwrap_or((&[], rest));
    let kind = match state {
        _ if TRANSIENT.contains(&code) => ErrorKind::Transient,
        [b'2', b'2', ..] => ErrorKind::Data,
        _ => ErrorKind::Configuration,
    };
    Error::new(kind, format!("{} (error {code})", String::from_utf8_lossy(message)))
}
