//! Pairs each request with its reply.
//!
//! A request is a call whose last argument is its number. Its reply is a call of the same RPC in the other
//! direction, on the main stream. So it has a place in the server's order, brings the state that it
//! follows, and outlasts a resume, as any call does.

use std::{collections::BTreeMap, time::Duration};

use super::{Call, NoReply, OutgoingCall, Pending, Recipients, pending::Resolver};
use crate::{
    protocol::{AnyId, PeerId},
    wire::{Malformed, Plain, Unpacker},
    world::{Lifecycle, Outgoing, RowPacker, World},
};

/// Inputs are repeated only for so long, so an outage can lose a `with_input` call. Its reply is given
/// up after this.
const INPUT_PATIENCE: Duration = Duration::from_secs(10);

/// The failures that a server reports, by their numbers from 1.
const FAILURES: [NoReply; 3] = [NoReply::Refused, NoReply::Gone, NoReply::Failed];

/// A world's table of pending requests. It outlasts a resume.
#[derive(Default)]
pub(super) struct Replies {
    count: u32,
    /// Each with the position of the server's clock at which it is given up, if ever.
    waiting: BTreeMap<u32, (Box<dyn Resolver>, Option<f64>)>,
    /// Whether the world is being emptied, so that nothing which it asks is sent.
    is_cut_off: bool,
}

pub(crate) fn install(world: &mut World) {
    world.state_mut::<Replies>().is_cut_off = false;
    world.observe(|world, event| {
        if matches!(event, Lifecycle::Emptying) && world.is_ending() {
            world.state_mut::<Replies>().waiting.clear();
        }
    });
}

/// A client's world is about to be emptied for a new connection, which its inputs do not reach.
pub(crate) fn interrupt(world: &mut World) {
    let replies = world.state_mut::<Replies>();
    replies.is_cut_off = true;
    replies.waiting.retain(|_, it| it.1.is_none());
}

/// The server has restarted, and knows of no request.
pub(crate) fn give_up(world: &mut World) {
    world.state_mut::<Replies>().waiting.clear();
}

/// Gives up the `with_input` requests that are overdue.
pub(crate) fn expire(world: &mut World) {
    let now = world.server_position;
    let waiting = &mut world.state_mut::<Replies>().waiting;
    waiting.retain(|_, it| it.1.is_none_or(|deadline| now < deadline));
}

/// The number of the next request, if one can be made.
pub(crate) fn next_request(world: &mut World) -> Result<u32, NoReply> {
    let (is_ending, replies) = (world.is_ending(), world.state_mut::<Replies>());
    match replies.waiting.len() {
        _ if is_ending || replies.is_cut_off => Err(NoReply::LinkLost),
        Pending::LIMIT.. => Err(NoReply::TooMany),
        _ => Ok(replies.count),
    }
}

/// That request has been sent.
pub(super) fn wait(world: &mut World, resolver: Box<dyn Resolver>, with_input: bool) {
    let deadline = world.server_position + world.registry.rate.ticks(INPUT_PATIENCE);
    let replies = world.state_mut::<Replies>();
    (replies.waiting).insert(replies.count, (resolver, with_input.then_some(deadline)));
    replies.count = replies.count.wrapping_add(1);
}

/// Starts the reply to a request: its number, and the `failure` if there is no value to follow.
pub(super) fn begin(world: &World, request: &Call, failure: Option<NoReply>) -> RowPacker {
    let mut reply = RowPacker::new(world.registry.call_rules(false).limits);
    let position = FAILURES.iter().position(|&it| Some(it) == failure);
    reply.field(&request.words.last().copied().unwrap_or(0), &Plain);
    reply.field(&position.map_or(0, |it| it as u8 + 1), &Plain);
    if failure.is_some() {
        reply.field(&None::<()>, &Plain);
    }
    reply
}

/// Sends `sender` the reply to a `request` whose handler `entered` these entities.
pub(super) fn send(
    world: &mut World,
    (request, sender): (&Call, Option<PeerId>),
    outcome: Result<RowPacker, NoReply>,
    mut entered: Vec<AnyId>,
) -> Result<(), Malformed> {
    let check = |world: &mut World, packed: &RowPacker| {
        let checked = world.check_arguments(request.entity, (request.rpc, true), packed);
        checked
            .map_err(|warning| world.warn(warning))
            .map_err(|()| NoReply::Failed)
    };
    let reply = (outcome.and_then(|packed| check(world, &packed)))
        .or_else(|failure| check(world, &begin(world, request, Some(failure))));
    // A limit of a few bytes leaves no room even for a failure, and then none for the request either.
    let Ok(mut reply) = reply else { return Ok(()) };
    let Some(peer) = sender else {
        return resolve(world, &reply);
    };
    entered.sort_unstable();
    entered.dedup();
    reply.follows = entered;
    let reply = OutgoingCall(reply, Recipients::Named(vec![peer]));
    world.outbox.push(Outgoing::other(reply));
    Ok(())
}

/// Hands a reply to whoever waits for it. One that has been given up is dropped.
pub(super) fn resolve(world: &mut World, reply: &Call) -> Result<(), Malformed> {
    let (request, outcome) = match reply.words[..] {
        [request, 0, 1, ref value @ ..] => (request, Ok(value)),
        [request, failure @ 1..=3, 0] => (request, Err(FAILURES[failure as usize - 1])),
        _ => return Err(Malformed("a reply has neither a value nor a failure")),
    };
    let rules = world.registry.call_rules(false);
    let mut words = outcome.map(|value| Unpacker::new(value, rules));
    let waiting = world.state_mut::<Replies>().waiting.remove(&request);
    waiting.map_or(Ok(()), |it| {
        it.0.resolve(words.as_mut().map_err(|why| *why))
    })
}
