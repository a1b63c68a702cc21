//! Whether a run's sentinels can reach their models.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::sync::Arc;

use lanework_models::Catalog;
use lanework_sentinels::NotLoaded;
use lanework_workflow::Loaded;

use crate::{Flags, Surroundings};

/// Before a variable's name, gives it a value for sentinels alone.
const OWN_PREFIX: &str = "HANKWEAVE_SENTINEL_";

/// The environment that holds their keys and addresses.
pub(super) type Access = Arc<BTreeMap<OsString, OsString>>;

/// `None` in a rehearsal, which calls no model.
pub(super) fn of(around: &Surroundings, flags: &Flags, loaded: &Loaded) -> Option<Access> {
    let base_url =
        flags.anthropic_base_url.as_ref().or(loaded.settings.anthropic_base_url.as_ref());
    let own =
        around.env.iter().filter(|(_, value)| !value.is_empty()).filter_map(|(name, value)| {
            Some((name.to_str()?.strip_prefix(OWN_PREFIX)?.into(), value.clone()))
        });
    let mut env = around.env.clone();
    env.extend(base_url.map(|url| ("ANTHROPIC_BASE_URL".into(), url.into())));
    env.extend(own);
    (!flags.is_rehearsal()).then(|| Arc::new(env))
}

/// What the user should hear about the run's sentinels before it starts. Nothing is billed.
pub(crate) async fn warnings(
    around: &Surroundings,
    flags: &Flags,
    loaded: &Loaded,
) -> BTreeSet<String> {
    let (access, workflow) = (of(around, flags, loaded), &loaded.workflow);
    let (mut warnings, mut seen, mut catalog) = (BTreeSet::new(), Vec::new(), None);
    for sentinel in workflow.agent_steps().flat_map(|(_, agent)| &agent.sentinels) {
        if seen.contains(&sentinel) {
            continue;
        }
        seen.push(sentinel);
        if access.is_none() {
            warnings.insert("sentinels do not run in a rehearsal, which calls no model".to_owned());
        }
        let catalog = catalog.get_or_insert_with(|| Catalog::new(workflow.models.clone()));
        let foreseen = lanework_sentinels::foresee(sentinel, catalog, |model| {
            access.as_ref().is_none_or(|env| lanework_api::has_key(&model.provider, env))
        });
        if let Err(NotLoaded { why, required }) = foreseen.await {
            let effect = if required { "will fail its step" } else { "will not run" };
            warnings.insert(format!("sentinel {} {effect}: {why}", sentinel.id));
        }
    }
    warnings
}
