//! All that passes from one host to the next, and how it is sealed.

use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};

use crate::{
    Wire,
    auth::InheritedRules,
    messages::UnfinishedMessages,
    protocol::{AnyId, PeerId, StreamAcks},
    save::Save,
    transport::{listing::Listing, relay_notes::SealKey},
    wire::{decode, encode, varint},
};

/// The most that a sealed copy may take.
pub(super) const MAX_COPY_BYTES: usize = 64 << 20;

pub(crate) struct Estate {
    pub(crate) affairs: Affairs,
    /// The host's private key, which is the session's alone. With it an heir is the host that guests and invites know.
    pub(crate) identity: Vec<u8>,
    pub(crate) save: Save,
}

/// The settings that belong to the session and not to a machine, and what is under way.
#[derive(Wire)]
pub(crate) struct Affairs {
    pub(crate) host: Option<PeerId>,
    pub(crate) rules: InheritedRules,
    pub(crate) max_clients: u32,
    pub(crate) grace_millis: u64,
    pub(crate) has_peer_messages: bool,
    pub(crate) listing: Option<Listing>,
    /// Only the last copy of a host that leaves has any.
    pub(crate) leftovers: Vec<(PeerId, Leftovers)>,
}

/// How far a host has got with what one client sent reliably, so that the client can go on from there with the next.
#[derive(Wire)]
pub(crate) struct Leftovers {
    pub(crate) received: StreamAcks,
    pub(crate) messages: UnfinishedMessages,
    /// The calls that wait behind a bulk message, as an entity, an RPC and its arguments. `None` is such a message's place.
    pub(crate) waiting: Vec<Option<(AnyId, usize, Vec<u32>)>>,
}

impl Estate {
    /// No `number` may be used twice with one key.
    pub(super) fn seal(&self, key: &SealKey, number: u64) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        for part in [
            &encode(&self.affairs),
            &self.identity,
            &self.save.to_bytes().map_err(|it| it.to_string())?,
        ] {
            varint::write(part.len() as u64, &mut bytes);
            bytes.extend(part);
        }
        // Its exact length would tell when something hidden has come or gone.
        bytes.resize(
            bytes
                .len()
                .next_multiple_of((bytes.len().next_power_of_two() / 16).max(1024)),
            0,
        );
        let (cipher, nonce) = cipher(key, number);
        let is_sealed = cipher
            .seal_in_place_append_tag(nonce, Aad::empty(), &mut bytes)
            .is_ok();
        match is_sealed && bytes.len() <= MAX_COPY_BYTES {
            true => Ok(bytes),
            false => Err(format!(
                "the world takes {} bytes, over the limit of 64 MiB",
                bytes.len()
            )),
        }
    }

    pub(super) fn open(mut sealed: Vec<u8>, key: &SealKey, number: u64) -> Result<Self, String> {
        let (cipher, nonce) = cipher(key, number);
        let mut rest = &*cipher
            .open_in_place(nonce, Aad::empty(), &mut sealed)
            .map_err(|_| "the relay's key does not open the copy")?;
        let mut part = || {
            let length = varint::take(&mut rest).and_then(|it| usize::try_from(it).ok());
            length
                .and_then(|it| rest.split_off(..it))
                .ok_or("the copy is cut short")
        };
        Ok(Self {
            affairs: decode(part()?).ok_or("the copy is malformed")?,
            identity: part()?.to_vec(),
            save: Save::from_bytes(part()?).map_err(|it| it.to_string())?,
        })
    }
}

fn cipher(key: &SealKey, number: u64) -> (LessSafeKey, Nonce) {
    let key = UnboundKey::new(&CHACHA20_POLY1305, key).expect("the key has the cipher's length");
    let mut nonce = [0; 12];
    nonce[..8].copy_from_slice(&number.to_le_bytes());
    (LessSafeKey::new(key), Nonce::assume_unique_for_key(nonce))
}
