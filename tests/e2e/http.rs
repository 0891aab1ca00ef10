//! Just enough HTTP to read a request or the head of an answer.

use std::io::{BufRead, BufReader, Read};
use std::net::TcpStream;

/// Without the empty line that ends it.
pub(crate) fn read_head(peer: &mut impl BufRead) -> Option<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        peer.read_line(&mut head).ok().filter(|count| *count > 0)?;
    }
    head.truncate(head.len() - 2);
    Some(head)
}

pub(crate) fn content_length(head: &str) -> Option<u64> {
    head.to_lowercase().lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())
}

pub(crate) fn read_request(client: &TcpStream) -> Option<(String, Vec<u8>)> {
    let mut client = BufReader::new(client);
    let head = read_head(&mut client)?;
    let mut body = vec![0; content_length(&head).unwrap_or(0) as usize];
    client.read_exact(&mut body).ok().map(|()| (head, body))
}
