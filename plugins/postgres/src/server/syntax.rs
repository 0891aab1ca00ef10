//! Reads a connection string, which is a URL or `key=value` pairs, by libpq's rules.
//!
//! These are not the web's rules: a URL may list hosts, and `#` and `+` are ordinary characters.
//! Where a slip would make libpq take an option for a part of another's value, the string is refused.
//! No error quotes the string, since any part of a broken one may belong to the password.

use loadline_sdk::{Error, Result, holds_secret};
use percent_encoding::percent_decode_str;

use super::keywords::resolve;

/// Options in the order given. A later one replaces an earlier one of its name.
pub(super) type Pairs = Vec<(&'static str, String)>;

pub(super) fn parse(text: &str) -> Result<Pairs> {
    match text.strip_prefix("postgres://").or_else(|| text.strip_prefix("postgresql://")) {
        Some(rest) => parse_url(rest),
        None => parse_pairs(text),
    }
}

fn parse_pairs(text: &str) -> Result<Pairs> {
    let mut pairs = Pairs::new();
    let mut rest = text.trim_start_matches(is_space);
    while !rest.is_empty() {
        let (name, after) = rest.split_once('=').ok_or_else(|| broken("a word has no `=`"))?;
        let start = after.trim_start_matches(is_space);
        let (value, next) = take_value(start)?;
        let name = name.trim_end_matches(is_space);
        if let Some(lost) = leading_option(start)
            && start.len() < after.len()
        {
            return Err(broken(format!("the option before `{lost}` has no value"))
                .hint("write an empty value as ''"));
        }
        push(&mut pairs, name, &value)?;
        rest = next.trim_start_matches(is_space);
    }
    Ok(pairs)
}

/// Gives a bare or quoted value without its escapes, and the text after it.
fn take_value(text: &str) -> Result<(String, &str)> {
    let quoted = text.strip_prefix('\'');
    let mut characters = quoted.unwrap_or(text).chars();
    let mut value = String::new();
    loop {
        match characters.next() {
            Some('\\') => value.extend(characters.next()),
            Some('\'') if quoted.is_some() => break,
            None if quoted.is_some() => return Err(broken("a quote is not closed")),
            Some(character) if quoted.is_some() || !is_space(character) => value.push(character),
            _ => break,
        }
    }
    Ok((value, characters.as_str()))
}

/// Reads `[user[:password]@][host[:port],…][/dbname][?name=value&…]`.
fn parse_url(text: &str) -> Result<Pairs> {
    let (login, rest) = split_login(text)?;
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (servers, database) = place.split_once('/').unwrap_or((place, ""));
    // The rest of a password with both an `@` and a `/` would be shown as the database.
    if !login.is_empty() && database.split_once('@').is_some_and(|(_, it)| it.contains(['/', ':']))
    {
        return Err(broken("it has more than one `@`"));
    }
    let (hosts, ports) = split_servers(servers)?;
    let parts = [
        ("user", user),
        ("password", password),
        ("host", &hosts),
        ("port", &ports),
        ("dbname", database),
    ];
    let given = parts.into_iter().filter(|(_, value)| !value.is_empty());
    let mut pairs: Pairs = given.map(|(name, value)| (name, decode(value))).collect();
    for pair in query.split_terminator('&') {
        let (name, value) =
            pair.split_once('=').ok_or_else(|| broken("an option in its query has no `=`"))?;
        // libpq refuses any second `=`, but `options` and passwords often have one.
        let mut inner = value.split(['?', ';', ',', ' ', '\n', '#']).skip(1);
        if let Some(lost) = inner.find_map(leading_option).filter(|_| name != "options") {
            return Err(broken(format!("`{lost}` does not follow an `&`")));
        }
        push(&mut pairs, &decode(name), &decode(value))?;
    }
    Ok(pairs)
}

/// Gives the user and password, and the text after their `@`.
fn split_login(text: &str) -> Result<(&str, &str)> {
    let Some((login, rest)) = text.split_once('@') else { return Ok(("", text)) };
    let in_query = login.split('?').skip(1).find_map(leading_option);
    match (login.split_once('/'), in_query) {
        (None, None) => Ok((login, rest)),
        (None, Some(lost)) => Err(broken(format!("`{lost}` stands before its `@`"))
            .hint("write an @ in the query as %40")),
        (Some(_), Some(_)) => Ok(("", text)),
        // For libpq a `/` ends the host. If that leaves nonsense, it is a part of the password.
        (Some((servers, _)), None) => {
            let (_, ports) = split_servers(servers)?;
            let has_ports = ports.bytes().all(|byte| byte.is_ascii_digit() || byte == b',');
            let has_own_path = rest.split('?').next().is_some_and(|rest| rest.contains(['/', ':']));
            let is_password = servers.contains(':') && (!has_ports || has_own_path);
            Ok(if is_password { (login, rest) } else { ("", text) })
        }
    }
}

/// Turns `a:1,[::1]:2` into `a,::1` and `1,2`.
fn split_servers(servers: &str) -> Result<(String, String)> {
    let mut hosts = Vec::new();
    let mut ports = Vec::new();
    for server in servers.split(',') {
        let (host, port) = match server.strip_prefix('[').map(|inner| inner.split_once(']')) {
            None => server.split_once(':').unwrap_or((server, "")),
            Some(Some((host, port))) if !host.is_empty() && port.is_empty() => (host, port),
            Some(Some((host, port))) if !host.is_empty() && port.starts_with(':') => {
                (host, &port[1..])
            }
            Some(_) => return Err(broken("its IPv6 address is malformed")),
        };
        hosts.push(host);
        ports.push(port);
    }
    Ok((hosts.join(","), ports.join(",")))
}

fn push(pairs: &mut Pairs, name: &str, value: &str) -> Result<()> {
    if let Some((name, value)) = resolve(name, value) {
        pairs.push((name, value.to_owned()));
        return Ok(());
    }
    // What follows a password may be the rest of it, so it is shown only if it reads as an option.
    let follows_secret = pairs.last().is_some_and(|(last, _)| holds_secret(last));
    let is_fit =
        |it: char| it == '_' || it.is_ascii_lowercase() || it.is_uppercase() && !follows_secret;
    if name.is_empty() || !name.chars().all(is_fit) {
        return Err(broken("it has an unknown option"));
    }
    Err(Error::configuration(format!("`{name}` is not an option of a postgres connection"))
        .hint("correct or remove it; the options are libpq's"))
}

/// The option that a text begins by setting.
fn leading_option(text: &str) -> Option<&'static str> {
    let (name, value) = text.split_once('=')?;
    resolve(name.trim_matches(is_space), value).map(|(name, _)| name)
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// C's `isspace`.
fn is_space(character: char) -> bool {
    character.is_ascii_whitespace() || character == '\x0b'
}

fn broken(cause: impl std::fmt::Display) -> Error {
    Error::configuration(format!("the postgres URL cannot be read: {cause}")).hint(
        "write postgres://user:password@host:5432/database?sslmode=require, with symbols in the \
         password percent-encoded",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_gives_its_options() {
        for (text, expected) in [
            ("postgres://", ""),
            ("postgres://[::1]:7/a%2Fb?", "host=::1 port=7 dbname=a/b"),
            ("postgres://a:1,b/d", "host=a,b port=1, dbname=d"),
            ("postgres://:7", "port=7"),
            ("postgres://me:a?b#c+d:e@db", "user=me password=a?b#c+d:e host=db"),
            ("postgres://me:a/b%zz@db", "user=me password=a/b%zz host=db"),
            ("postgres://me:12/b@db/d", "user=me password=12/b host=db dbname=d"),
            ("postgres://db:7/a@b", "host=db port=7 dbname=a@b"),
            ("postgres://db/d?user=a@b&ssl=true", "host=db dbname=d user=a@b sslmode=require"),
            ("postgres://?options=-c%20a=b&password=a=", "options=-c a=b password=a="),
            (r" user = a\ b password='\'' dbname=", "user=a b password=' dbname="),
        ] {
            let pairs = parse(text).unwrap();
            let shown: Vec<_> = pairs.iter().map(|(key, value)| format!("{key}={value}")).collect();
            assert_eq!(shown.join(" "), expected);
        }
    }

    #[test]
    fn an_option_that_would_become_a_part_of_the_login_is_refused() {
        let error = parse("postgres://db:7?sslmode=require&user=a@b").unwrap_err();
        assert!(error.message.contains("`sslmode`"));
    }
}
