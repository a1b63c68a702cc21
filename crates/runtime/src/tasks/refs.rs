//! The names under which a run's unlanded work is kept in the user's repository.

use lanework_engine::{Node, State};
use lanework_lanes::Repo;

use crate::Error;

#[derive(Clone)]
pub(crate) struct Refs {
    run: String,
    /// Tells a run's later shifts, which may use the same task ids, from its first.
    ordinal: String,
}

impl Refs {
    pub(crate) const ROOT: &str = "refs/lanework/";
    pub(crate) const HELD_ROOT: &str = "refs/heads/lanework/";

    /// For the shift that `node` is part of.
    pub(crate) fn of(state: &State, node: &Node) -> Refs {
        let earlier = state.shifts_before(node);
        let ordinal = if earlier == 0 { String::new() } else { format!("-{}", earlier + 1) };
        Refs { run: state.session().run.clone(), ordinal }
    }

    pub(crate) fn of_run(run: &str) -> Refs {
        Refs { run: run.to_owned(), ordinal: String::new() }
    }

    pub(crate) fn task(&self, id: &str) -> String {
        format!("{}{}/tasks{}/{}", Refs::ROOT, self.run, self.ordinal, component(id))
    }

    pub(crate) fn red_commit(&self, id: &str) -> String {
        format!("{}{}/red{}/{}", Refs::ROOT, self.run, self.ordinal, component(id))
    }

    pub(crate) fn batch(&self) -> String {
        format!("{}{}/batch", Refs::ROOT, self.run)
    }

    /// The branch for gated commits that cannot land yet.
    pub(crate) fn held(&self) -> String {
        format!("{}{}", Refs::HELD_ROOT, self.run)
    }

    /// Where we last put that branch.
    pub(crate) fn held_mark(&self) -> String {
        format!("{}{}/held", Refs::ROOT, self.run)
    }

    /// Whether that branch has commits that we did not put there.
    pub(crate) fn held_was_changed(&self, repo: &Repo) -> Result<bool, Error> {
        let Some(tip) = repo.tip(&self.held().replacen("refs/heads/", "", 1))? else {
            return Ok(false);
        };
        let ours = repo.pins(&format!("{}{}/", Refs::ROOT, self.run))?;
        Ok(ours.iter().all(|(_, commit)| *commit != tip.commit))
    }
}

/// `id` as one part of a ref's name, different for each id.
fn component(id: &str) -> String {
    let bytes = id.as_bytes();
    let escape = |(index, &byte): (usize, &u8)| {
        let is_inner_dot = index > 0 && bytes.get(index + 1).is_some_and(u8::is_ascii_digit);
        match byte {
            b'-' | b'_' => char::from(byte).to_string(),
            b'.' if is_inner_dot => ".".into(),
            _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
            _ => format!("%{byte:02X}"),
        }
    };
    let name: String = bytes.iter().enumerate().map(escape).collect();
    match name.get(..120).filter(|_| name.len() > 140) {
        Some(start) => format!("{start}-{}", &blake3::hash(bytes).to_hex()[..16]),
        None => name,
    }
}

#[cfg(test)]
mod tests {
    use super::component;

    #[test]
    fn any_id_gives_a_name_that_git_accepts() {
        assert_eq!(component("TASK-1.2"), "TASK-1.2");
        assert_eq!(component(".1..2/a.lock"), "%2E1%2E.2%2Fa%2Elock");
        assert_ne!(component(&"é".repeat(200)), component(&"é".repeat(201)));
        assert!(component(&"é".repeat(200)).len() < 140);
    }
}
