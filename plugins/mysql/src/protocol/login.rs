//! Opens a session: the server's greeting, then TLS if it is wanted, then the password.

use loadline_sdk::{Cancellation, Error, ErrorKind, Result, tracing};
use mysql_common::constants::{CapabilityFlags, UTF8MB4_GENERAL_CI};
use mysql_common::io::ParseBuf;
use mysql_common::packets::{
    AuthPlugin, AuthSwitchRequest, HandshakePacket, HandshakeResponse, SslRequest,
};
use mysql_common::proto::MySerialize;

use super::packets::{MAX_PACKET_BYTES, Packets, lost, malformed};
use super::socket::Socket;
use super::tls;
use crate::server::{Mode, Server};

/// `CLIENT_LOCAL_FILES` and `CLIENT_MULTI_STATEMENTS` are left out for safety, and
/// `CLIENT_DEPRECATE_EOF` since results are read up to their EOF packets.
const CAPABILITIES: CapabilityFlags = CapabilityFlags::CLIENT_PROTOCOL_41
    .union(CapabilityFlags::CLIENT_LONG_PASSWORD)
    .union(CapabilityFlags::CLIENT_SECURE_CONNECTION)
    .union(CapabilityFlags::CLIENT_TRANSACTIONS)
    .union(CapabilityFlags::CLIENT_PLUGIN_AUTH);
const NONCE_BYTES: usize = 20;
/// What a server's usual RSA key, of 2,048 bits, can encrypt.
const LONGEST_UNDER_KEY: usize = 213;

/// What the server sends during a login, and what we ask of it.
const ACCEPTED: u8 = 0x00;
const MORE: u8 = 0x01;
const OTHER_PLUGIN: u8 = 0xFE;
const KEY_WANTED: u8 = 2;
const HASH_MATCHES: u8 = 3;
const PASSWORD_WANTED: u8 = 4;

/// Gives the session's id too.
pub(super) fn connect(server: &Server, cancellation: &Cancellation) -> Result<(Packets, u32)> {
    let mode = if server.socket.is_some() { Mode::Disabled } else { server.mode };
    let mut packets = Packets::new(Socket::connect(server, cancellation).map_err(lost)?);
    let greeting: HandshakePacket<'_> =
        ParseBuf(packets.read()?).parse(()).map_err(|_| malformed())?;
    let greeting = greeting.into_owned();

    let mut capabilities = CAPABILITIES & greeting.capabilities();
    // MySQL takes the capabilities from the request for TLS, so this one must be set by then.
    capabilities.set(CapabilityFlags::CLIENT_CONNECT_WITH_DB, server.database.is_some());
    let has_tls = greeting.capabilities().contains(CapabilityFlags::CLIENT_SSL);
    if mode > Mode::Preferred && !has_tls {
        return Err(tls::failure("the server does not offer it"));
    }
    let is_encrypted = mode > Mode::Disabled && has_tls;
    if is_encrypted {
        capabilities |= CapabilityFlags::CLIENT_SSL;
        let tls = tls::client(server)?;
        packets.write(&bytes_of(&SslRequest::new(
            capabilities,
            MAX_PACKET_BYTES as u32,
            UTF8MB4_GENERAL_CI as u8,
        )))?;
        match packets.start_tls(tls) {
            // An old server may have no version or cipher that we do.
            Err(error) if mode == Mode::Preferred && error.kind == ErrorKind::Configuration => {
                tracing::warn!("{}; connecting without it, as `ssl_mode` allows", error.message);
                return connect(&Server { mode: Mode::Disabled, ..server.clone() }, cancellation);
            }
            started => started?,
        }
    }

    let plugin = greeting.auth_plugin().filter(is_known).unwrap_or(AuthPlugin::MysqlNativePassword);
    let nonce = greeting.nonce();
    let response = HandshakeResponse::new(
        Some(proof(&plugin, server, &nonce)),
        greeting.server_version_parsed().unwrap_or_default(),
        Some(server.user.as_bytes()),
        server.database.as_deref().map(str::as_bytes),
        Some(plugin),
        capabilities,
        None,
        MAX_PACKET_BYTES as u32,
    );
    packets.write(&bytes_of(&response))?;
    authenticate(&mut packets, server, nonce, is_encrypted || server.socket.is_some())?;
    packets.socket().deadline = None;
    Ok((packets, greeting.connection_id()))
}

/// Answers the server until it accepts the login. Only a connection that `is_private` carries the
/// password itself; on any other it goes under the server's public key.
fn authenticate(
    packets: &mut Packets,
    server: &Server,
    mut nonce: Vec<u8>,
    is_private: bool,
) -> Result<()> {
    let password = [server.password.as_deref().unwrap_or_default().as_bytes(), &[0]].concat();
    loop {
        let answer = match packets.read()? {
            [ACCEPTED, ..] => return Ok(()),
            [MORE, HASH_MATCHES] => continue,
            [MORE, PASSWORD_WANTED] if is_private => password.clone(),
            [MORE, PASSWORD_WANTED] if password.len() > LONGEST_UNDER_KEY => {
                return Err(Error::configuration("the password is too long to send without TLS"));
            }
            [MORE, PASSWORD_WANTED] => vec![KEY_WANTED],
            [MORE, key @ ..] if key.starts_with(b"-----BEGIN") => {
                let mixed =
                    password.iter().zip(nonce.iter().take(NONCE_BYTES).cycle()).map(|(a, b)| a ^ b);
                mysql_common::crypto::encrypt(&mixed.collect::<Vec<_>>(), key)
            }
            packet @ [OTHER_PLUGIN, ..] => {
                let request: AuthSwitchRequest<'_> =
                    ParseBuf(packet).parse(()).map_err(|_| malformed())?;
                let plugin = request.auth_plugin();
                if !is_known(&plugin) {
                    let name = String::from_utf8_lossy(plugin.as_bytes()).into_owned();
                    return Err(Error::configuration(format!(
                        "the account logs in by `{name}`, which is not supported"
                    ))
                    .hint("use one that has caching_sha2_password or mysql_native_password"));
                }
                nonce = request.plugin_data().to_vec();
                proof(&plugin, server, &nonce)
            }
            _ => return Err(malformed()),
        };
        packets.write(&answer)?;
    }
}

fn is_known(plugin: &AuthPlugin<'_>) -> bool {
    matches!(plugin, AuthPlugin::CachingSha2Password | AuthPlugin::MysqlNativePassword)
}

/// It is empty for an empty password.
fn proof(plugin: &AuthPlugin<'_>, server: &Server, nonce: &[u8]) -> Vec<u8> {
    let nonce = &nonce[..nonce.len().min(NONCE_BYTES)];
    plugin.gen_data(server.password.as_deref(), nonce).map(|it| it.to_vec()).unwrap_or_default()
}

fn bytes_of(packet: &impl MySerialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    packet.serialize(&mut bytes);
    bytes
}
