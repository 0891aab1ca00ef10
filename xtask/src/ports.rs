//! Finds ports for the servers of the tests.

use std::net::TcpListener;

use anyhow::Result;

pub(crate) fn free_ports<const N: usize>() -> Result<[u16; N]> {
    let (mut ports, mut held) = ([0; N], Vec::new());
    for port in &mut ports {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        *port = listener.local_addr()?.port();
        held.push(listener);
    }
    Ok(ports)
}
