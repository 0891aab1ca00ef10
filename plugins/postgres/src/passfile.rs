//! libpq's password file: lines of `host:port:database:user:password`, where `*` matches anything.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use loadline_sdk::tracing;

pub(crate) fn find(file: &Path, login: [&str; 4]) -> Option<Vec<u8>> {
    if fs::metadata(file).ok()?.permissions().mode() & 0o077 != 0 {
        tracing::warn!(
            "`{}` is not used, because others can read it: set its mode to 0600",
            file.display()
        );
        return None;
    }
    password(&fs::read_to_string(file).ok()?, login).map(String::into_bytes)
}

fn password(text: &str, login: [&str; 4]) -> Option<String> {
    let entries = text.lines().filter(|line| !line.starts_with('#')).map(fields);
    let mut matching = entries.filter(|fields| {
        fields.iter().zip(login).all(|(field, wanted)| field == "*" || field == wanted)
    });
    matching.find_map(|fields| fields.into_iter().nth(login.len()))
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
        assert_eq!(super::password(text, ["db", "5432", "shop", "me"]).unwrap(), r"a:b\");
    }
}
