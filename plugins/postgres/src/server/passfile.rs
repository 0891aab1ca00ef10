//! libpq's password file: lines of `host:port:database:user:password`, where `*` matches anything.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use loadline_sdk::tracing;

/// The text of the file, if it is there and private.
pub(super) fn read(file: &Path) -> Option<String> {
    if fs::metadata(file).ok()?.permissions().mode() & 0o077 != 0 {
        tracing::warn!(
            "`{}` is not used, because others can read it: set its mode to 0600",
            file.display()
        );
        return None;
    }
    Some(String::from_utf8_lossy(&fs::read(file).ok()?).into_owned())
}

/// The password of the first line for one of these hosts, and this port, database and user.
pub(super) fn find(text: &str, hosts: &[&str], login: [&str; 3]) -> Option<String> {
    let matches = |field: &str, wanted: &str| field == "*" || field == wanted;
    text.lines().filter(|line| !line.starts_with('#')).find_map(|line| {
        let [host, rest @ .., password]: [String; 5] = fields(line).first_chunk()?.clone();
        let is_match = hosts.iter().any(|wanted| matches(&host, wanted))
            && rest.iter().zip(login).all(|(field, wanted)| matches(field, wanted));
        is_match.then_some(password)
    })
}

fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field) = (Vec::new(), String::new());
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.extend(characters.next()),
            plain => field.push(plain),
        }
    }
    fields.push(field);
    fields
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_first_matching_line_wins() {
        let text = "# note\n\ndb:5432:*:you:no\r\n*:5432:shop:me:a\\:b\\\\\r\n*:*:*:*:last";
        assert_eq!(super::find(text, &["db"], ["5432", "shop", "me"]).unwrap(), r"a:b\");
    }
}
