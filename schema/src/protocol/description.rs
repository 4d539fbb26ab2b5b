//! The protocol as canonical text.

use super::{Audience, Field, Protocol, Rpc};

impl Protocol {
    /// The protocol as sorted `key = value` lines: one for each setting, entity, field, RPC, channel
    /// and type member. The order of declarations in the game's code does not show in it.
    pub fn description(&self) -> String {
        let mut lines = vec![
            line("protocol.name", self.name.trim().escape_debug()),
            line("protocol.tick_rate", self.tick_rate),
            line("protocol.send_rate", self.send_rate),
            line("protocol.input", &self.input),
            line("limits.field_bytes", self.limits.field_bytes),
            line("limits.rpc_bytes", self.limits.rpc_bytes),
            line("limits.depth", self.limits.depth),
        ];
        for channel in &self.channels {
            let key = format!("channel {}", channel.name);
            lines.push(line(&key, channel.delivery.keyword()));
        }
        for (kind, entity) in self.entities.iter().enumerate() {
            let owner = &entity.name;
            let step = if entity.has_step { ", predicted" } else { "" };
            let key = format!("entity {owner}");
            lines.push(line(&key, format!("kind {kind}{step}")));
            for field in &entity.fields {
                let key = format!("field {owner}.{}", field.name);
                lines.push(line(&key, describe_field(field)));
            }
            for rpc in &entity.rpcs {
                let key = format!("rpc {owner}.{}", rpc.name);
                lines.push(line(&key, describe_rpc(rpc)));
            }
        }
        for kind in &self.matches {
            let (name, input, order) = (&kind.name, &kind.input, &kind.order);
            let sent = format!("input {input}, order {order}");
            lines.push(line(&format!("match {name}"), sent));
            for (key, member) in &kind.state {
                lines.push(line(&format!("state {key} of {name}"), member));
            }
        }
        for (key, member) in self.types.lines() {
            lines.push(line(&key, member));
        }
        lines.sort_unstable();
        lines.concat()
    }
}

fn line(key: &str, value: impl std::fmt::Display) -> String {
    format!("{key} = {value}\n")
}

fn describe_field(field: &Field) -> String {
    let mut text = field.shape.to_string();
    if field.audience == Audience::Owner {
        text += ", to Owner";
    }
    if field.interval_ms != 0 {
        text += &format!(", every {} ms", field.interval_ms);
    }
    if let Some(exact) = &field.predicted {
        text += &format!(", predicted as {exact}");
    }
    text + &marks([
        (field.is_interpolated, ", interpolated"),
        (field.is_position, ", position"),
        (field.is_owner_written, ", from Owner"),
    ])
}

fn describe_rpc(rpc: &Rpc) -> String {
    let arguments: Vec<_> = rpc
        .arguments
        .iter()
        .map(|(name, shape)| format!("{name}: {shape}"))
        .collect();
    let options = marks([
        (rpc.require_owner, ", require_owner"),
        (rpc.exclude_owner, ", exclude_owner"),
        (rpc.with_input, ", with_input"),
    ]);
    let (arguments, target, channel, id) = (arguments.join(", "), rpc.target, &rpc.channel, rpc.id);
    let reply = rpc.reply.as_ref().map(|it| format!(", returns {it}"));
    let reply = reply.unwrap_or_default();
    format!("({arguments}) to {target:?}{options}{reply}, on {channel}, id {id:#010x}")
}

/// The marks of the options that are on.
fn marks(options: [(bool, &str); 3]) -> String {
    let on = options.into_iter().filter(|&(is_on, _)| is_on);
    on.map(|(_, mark)| mark).collect()
}
