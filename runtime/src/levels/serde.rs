//! A layer for serde: its name, its offset, the worlds that load it, and whether it is on.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use super::{Layer, Reach};

const REACHES: [(&str, Reach); 4] = [
    ("everywhere", Reach::Everywhere),
    ("server_only", Reach::Server),
    ("client_only", Reach::Clients),
    ("local", Reach::Local),
];

impl Serialize for Layer {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let reach = REACHES.iter().find(|it| it.1 == self.reach).map(|it| it.0);
        (
            &self.name,
            self.offset.to_array(),
            reach.unwrap_or_default(),
            self.is_on,
        )
            .serialize(out)
    }
}

impl<'de> Deserialize<'de> for Layer {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let (name, offset, reach, is_on) = <(String, [f32; 3], String, bool)>::deserialize(input)?;
        let Some(&(_, reach)) = REACHES.iter().find(|it| it.0 == reach) else {
            return Err(Error::unknown_variant(
                &reach,
                &[REACHES[0].0, REACHES[1].0, REACHES[2].0, REACHES[3].0],
            ));
        };
        if name.len() > Self::MAX_NAME_BYTES {
            return Err(Error::invalid_length(
                name.len(),
                &"a layer's name of at most 1024 bytes",
            ));
        }
        let offset = offset.into();
        Ok(Self {
            name,
            offset,
            reach,
            is_on,
        })
    }
}
