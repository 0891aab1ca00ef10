//! Refuses a layout that would defeat what the user has asked of its columns.

use loadline_model::{Error, Result, is_among};

use super::layout::{Layout, Member, Node};

impl Layout {
    /// An object that is flattened is no column, and selecting it would give only NULLs.
    pub(super) fn require_selectable(&self, selected: &[String]) -> Result<()> {
        fn find<'a>(members: &'a [Member], names: &[String]) -> Option<&'a Member> {
            members.iter().find_map(|member| match &member.node {
                Node::Struct(_) if is_among(&member.name, names) => Some(member),
                Node::Struct(inner) => find(inner, names),
                _ => None,
            })
        }
        let Some(Member { name, .. }) = find(&self.members, selected).filter(|_| self.is_flat)
        else {
            return Ok(());
        };
        Err(Error::configuration(format!("`select` names `{name}`, an object that is flattened"))
            .hint(format!("name its members, as `{name}.NAME`, or leave out `flatten`")))
    }

    /// A column that the rules hide must not reach the target inside another, or under another name.
    pub(super) fn require_hidden(&self, hidden: &[String]) -> Result<()> {
        let shown = self.columns().into_iter().filter(|it| !is_among(&it.name, hidden));
        for Member { name, keys, .. } in shown {
            let within = format!("{}.", name.to_ascii_lowercase());
            let is_leaked =
                |it: &&String| is_among(it, hidden) && it.to_ascii_lowercase().starts_with(&within);
            if let Some(member) = self.lifted.iter().map(|it| &it.name).find(is_leaked) {
                let message = format!("a rule hides `{member}`, but `{name}` holds it too");
                return Err(Error::configuration(message)
                    .hint(format!("set `flatten`, or exclude `{name}`")));
            }
            // A field whose name was taken is named by its key and a number.
            let plain =
                name.rsplit_once('_').filter(|it| it.1.parse::<u32>().is_ok()).map(|it| it.0);
            let is_its_own = |plain: &&str| keys.iter().any(|key| plain.ends_with(key.as_str()));
            if let Some(plain) = plain.filter(is_its_own).filter(|plain| is_among(plain, hidden)) {
                let message =
                    format!("a rule hides `{plain}`, but such a field is loaded as `{name}`");
                return Err(
                    Error::configuration(message).hint(format!("name `{name}` in the rule too"))
                );
            }
        }
        Ok(())
    }
}
