//! Turns a file's bytes into text, however an editor saved them.

use super::Mistake;

/// The text of `bytes`, with no byte order mark and with `\n` ending each line.
///
/// # Errors
///
/// If they are neither UTF-8 nor UTF-16.
pub fn decode(bytes: &[u8]) -> Result<String, Mistake> {
    let text = match bytes {
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] => utf16(bytes, u16::from_be_bytes)?,
        _ => utf8(bytes)?,
    };
    Ok(text
        .trim_start_matches('\u{FEFF}')
        .replace("\r\n", "\n")
        .replace('\r', "\n"))
}

fn utf8(bytes: &[u8]) -> Result<String, Mistake> {
    String::from_utf8(bytes.to_vec()).map_err(|error| {
        unreadable(
            &String::from_utf8_lossy(bytes),
            error.utf8_error().valid_up_to(),
        )
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Mistake> {
    let (pairs, rest) = bytes.as_chunks();
    let units: Vec<_> = pairs.iter().copied().map(unit).collect();
    String::from_utf16(&units)
        .ok()
        .filter(|text| rest.is_empty() && !text.contains('\0'))
        .ok_or_else(|| unreadable("", 0))
}

fn unreadable(text: &str, offset: usize) -> Mistake {
    let cause = "this is not UTF-8 text; save the file as UTF-8";
    Mistake::new(text, offset..offset, cause.to_owned())
}
