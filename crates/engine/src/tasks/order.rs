//! Which ticket goes first.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Ticket;

/// The indexes of `tickets`: by rank, then by the longest chain that waits on each, then as given.
/// A ticket takes the best rank of all that wait on it, so it also comes before them.
pub fn in_order(tickets: &[Ticket]) -> Vec<usize> {
    let index: BTreeMap<&str, usize> =
        tickets.iter().enumerate().map(|(index, ticket)| (ticket.id.as_str(), index)).collect();
    let before = |own: usize| tickets[own].after.iter().filter_map(|id| index.get(id.as_str()));
    let mut waiters = vec![0usize; tickets.len()];
    (0..tickets.len()).flat_map(before).for_each(|&earlier| waiters[earlier] += 1);

    // From the ends of the chains backwards. Tickets in a cycle are never reached, and keep their own.
    let mut keys: Vec<_> = tickets.iter().map(|ticket| (ticket.rank, Reverse(0usize))).collect();
    let mut known: Vec<usize> = (0..tickets.len()).filter(|&own| waiters[own] == 0).collect();
    while let Some(own) = known.pop() {
        let (rank, Reverse(chain)) = keys[own];
        for &earlier in before(own) {
            keys[earlier] = (keys[earlier].0.min(rank), keys[earlier].1.min(Reverse(chain + 1)));
            waiters[earlier] -= 1;
            if waiters[earlier] == 0 {
                known.push(earlier);
            }
        }
    }
    let mut order: Vec<usize> = (0..tickets.len()).collect();
    order.sort_by_key(|&own| keys[own]);
    order
}
