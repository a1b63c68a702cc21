//! Choosing the step's model, effort and mode from among those that a session offers.

use agent_client_protocol_schema::v1::{
    AGENT_METHOD_NAMES as AGENT, SessionConfigKind, SessionConfigOption,
    SessionConfigOptionCategory as Category, SessionConfigSelectOptions, SessionConfigValueId,
    SessionId, SessionModeState, SetSessionConfigOptionRequest, SetSessionModeRequest,
};
use lanework_agents::Ending;
use lanework_agents::bounds::label;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::Client;

/// How a model was chosen before the protocol had config options. Gemini still does it so.
const SET_MODEL: &str = "session/set_model";
/// The mode in which the agents that have modes ask before they edit.
const ASKING_MODE: &str = "default";

/// `offer` is the agent's answer to the request that opened the session.
pub async fn apply(
    client: &mut Client<'_>,
    session: &SessionId,
    mut offer: Value,
) -> Result<(), Ending> {
    let call = client.call;
    let model = &call.model;
    let names = [&*format!("{}/{}", model.provider, model.id), &model.id, &model.written];
    let is_chosen = choose(client, session, &mut offer, Category::Model, &names).await?
        || set_model(client, session, &offer["models"], &names).await?;
    if !is_chosen {
        let current = offer["models"]["currentModelId"].as_str();
        let runs = current.map_or("its own choice".into(), |id| format!("`{}`", label(id)));
        client.notice(&format!(
            "the agent does not offer `{}`, so it runs {runs}; tokens are priced as `{0}`",
            model.id
        ));
    }
    if let Some(effort) = call.effort.as_deref().or(model.effort.as_deref())
        && !choose(client, session, &mut offer, Category::ThoughtLevel, &[effort]).await?
    {
        client.notice(&format!("the agent does not offer the effort `{effort}`"));
    }
    if call.read_only
        && !choose(client, session, &mut offer, Category::Mode, &[ASKING_MODE]).await?
        && let Ok(modes) = SessionModeState::deserialize(&offer["modes"])
        && *modes.current_mode_id.0 != *ASKING_MODE
        && modes.available_modes.iter().any(|mode| *mode.id.0 == *ASKING_MODE)
    {
        let request = SetSessionModeRequest::new(session.clone(), ASKING_MODE);
        client.require(AGENT.session_set_mode, request).await?;
    }
    Ok(())
}

/// Sets the option of `category` to the first of `names` that it offers, if there is one.
async fn choose(
    client: &mut Client<'_>,
    session: &SessionId,
    offer: &mut Value,
    category: Category,
    names: &[&str],
) -> Result<bool, Ending> {
    let options = offer["configOptions"].as_array().into_iter().flatten();
    let found = options
        .filter_map(|option| SessionConfigOption::deserialize(option).ok())
        .filter(|option| option.category.as_ref() == Some(&category))
        .find_map(|option| Some((value_named(&option, names)?, option.id)));
    let Some(((value, is_current), id)) = found else { return Ok(false) };
    if !is_current {
        let request = SetSessionConfigOptionRequest::new(session.clone(), id, value);
        let answer = client.require(AGENT.session_set_config_option, request).await?;
        // Another model may have other efforts.
        if answer["configOptions"].is_array() {
            offer["configOptions"] = answer["configOptions"].clone();
        }
    }
    Ok(true)
}

/// The value, and whether it is set already.
fn value_named(
    option: &SessionConfigOption,
    names: &[&str],
) -> Option<(SessionConfigValueId, bool)> {
    let SessionConfigKind::Select(select) = &option.kind else { return None };
    let offered: Vec<_> = match &select.options {
        SessionConfigSelectOptions::Ungrouped(options) => options.iter().collect(),
        SessionConfigSelectOptions::Grouped(groups) => {
            groups.iter().flat_map(|group| &group.options).collect()
        }
        _ => Vec::new(),
    };
    let values = || offered.iter().map(|option| &option.value).chain([&select.current_value]);
    let value =
        names.iter().find_map(|name| values().find(|value| value.0.eq_ignore_ascii_case(name)))?;
    Some((value.clone(), *value == select.current_value))
}

async fn set_model(
    client: &mut Client<'_>,
    session: &SessionId,
    models: &Value,
    names: &[&str],
) -> Result<bool, Ending> {
    if names.iter().any(|name| models["currentModelId"] == *name) {
        return Ok(true);
    }
    let offered = || models["availableModels"].as_array().into_iter().flatten();
    let Some(name) = names.iter().find(|name| offered().any(|model| model["modelId"] == **name))
    else {
        return Ok(false);
    };
    client.require(SET_MODEL, json!({ "sessionId": session, "modelId": name })).await?;
    Ok(true)
}
