//! Reads a `Link` header.

/// The target of the link with the relation `next`. A target or a quoted value may hold `,` and `;`.
pub(crate) fn next_link(header: &str) -> Option<String> {
    let mut rest = header;
    loop {
        let (target, after) = rest.split_once('<')?.1.split_once('>')?;
        let (mut parameters, mut is_quoted) = (vec![String::new()], false);
        let mut characters = after.chars();
        while let Some(character) = characters.next() {
            match (character, is_quoted) {
                ('"', _) => is_quoted = !is_quoted,
                (',', false) => break,
                (';', false) => parameters.push(String::new()),
                ('\\', true) => parameters.last_mut()?.extend(characters.next()),
                _ => parameters.last_mut()?.push(character.to_ascii_lowercase()),
            }
        }
        let mut pairs = parameters.iter().filter_map(|parameter| parameter.split_once('='));
        if pairs.any(|(name, value)| {
            name.trim() == "rel" && value.split_whitespace().any(|it| it == "next")
        }) {
            return Some(target.trim().to_owned());
        }
        rest = characters.as_str();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_link_is_found_among_others() {
        for (header, next) in [
            (r#"<a>; rel="prev", <b?x=1,2;3>; rel="next""#, Some("b?x=1,2;3")),
            (r#"<a>;title="x\", <c>; rel=next", <b> ; REL = Next"#, Some("b")),
            (r#"<a>; rel="next last""#, Some("a")),
            (r#"<a>; rel="nextish", <b>; title="next""#, None),
        ] {
            assert_eq!(next_link(header).as_deref(), next, "{header}");
        }
    }
}
