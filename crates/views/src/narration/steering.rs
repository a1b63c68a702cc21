//! A client's orders, in words.

use lanework_engine::{NodeId, Order};

use super::{Told, Weight};

pub(super) fn of_order(order: &Order) -> Option<Told> {
    let (node, text) = match order {
        Order::Wait { .. } => return None,
        Order::Go { to: None } => (NodeId::RUN, "go on".to_owned()),
        Order::Go { to: Some(step) } => (NodeId::RUN, format!("go on at {step}")),
        Order::OmitRig { label } => (NodeId::RUN, format!("leave out the rig of {label}")),
        Order::PassOver { label } => (NodeId::RUN, format!("go past {label}")),
        Order::Skip { node } => (*node, "skip it".to_owned()),
        Order::ForceStop { node, .. } => (*node, "stop it".to_owned()),
        Order::GiveWay => (NodeId::RUN, "go back".to_owned()),
    };
    Some((node, "ordered", Weight::Progress, format!("a client says to {text}")))
}
