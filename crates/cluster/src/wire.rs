//! What passes through Temporal, as JSON that its own tools can show.

use std::time::Duration;

use lanework_runtime::fleet::Pulse;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use temporalio_common::protos::temporal::api::common::v1::{Payload, Payloads};

pub(crate) const ACTIVITY_TYPE: &str = "lanework.order";
/// The type of the failure by which a worker says that it cannot carry an order out.
pub(crate) const REFUSED: &str = "Refused";
/// The same for one that could, but is full or is leaving.
pub(crate) const HANDED_BACK: &str = "HandedBack";

/// The details of a heartbeat.
#[derive(Serialize, Deserialize)]
pub(crate) struct Beat {
    /// Temporal goes on showing an earlier attempt's details until the next has sent its own.
    pub attempt: i32,
    pub has_lane: bool,
    pub pulse: Option<Pulse>,
}

pub(crate) fn encode(value: &impl Serialize) -> Option<Payloads> {
    let metadata = [("encoding".into(), b"json/plain".into())].into();
    let payload = Payload { metadata, data: serde_json::to_vec(value).ok()?, ..Payload::default() };
    Some(Payloads { payloads: vec![payload] })
}

pub(crate) fn decode<T: DeserializeOwned>(payloads: Option<&Payloads>) -> Option<T> {
    serde_json::from_slice(&payloads?.payloads.first()?.data).ok()
}

/// As a field of a request.
pub(crate) fn span<T: TryFrom<Duration>>(duration: Duration) -> Option<T> {
    duration.try_into().ok()
}
