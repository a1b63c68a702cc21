//! Telling one asking of a question from a later one under the same id.

use std::collections::HashMap;

use lanework_engine::Node;
use lanework_runtime::Error;

use super::RunView;
use crate::narration;

impl RunView {
    /// When each open question was asked, by its id.
    pub fn asking_times(&self) -> HashMap<&str, i64> {
        self.askers().map(|(node, at)| (node.label.as_str(), at)).collect()
    }

    /// Refuses if `id` names open questions, and none is the one that was asked at `asked_at`.
    pub fn check_not_asked_anew(&self, id: &str, asked_at: i64) -> Result<(), Error> {
        let named = self.askers().filter(|(node, _)| narration::is_called(node, id));
        let times: Vec<i64> = named.map(|(_, at)| at).collect();
        if times.is_empty() || times.contains(&asked_at) {
            return Ok(());
        }
        let problem = format!("`{id}` has been asked anew since");
        Err(Error::refused(problem, "read it again, and answer that"))
    }

    fn askers(&self) -> impl Iterator<Item = (&Node, i64)> {
        let asking = self.state().open_nodes().filter(|node| self.is_asking(node));
        asking.filter_map(|node| Some((node, node.work.asking.as_ref()?.since.wall_ms)))
    }
}
