//! Reads a recorded match: `NAME.csv.gz` and `NAME.snapshots.csv`.

use std::{collections::BTreeMap, fs::File, io::Read, path::Path, str::FromStr};

use flate2::read::MultiGzDecoder;

use crate::game::EntityState;

const SNAPSHOTS_SUFFIX: &str = ".snapshots.csv";

/// What one player's client received at one moment.
#[derive(Clone)]
pub struct Snapshot {
    /// By Quake III's entity number.
    pub entities: BTreeMap<u32, EntityState>,
    /// How many snapshots back Quake III's baseline was, or 0 if it had none.
    pub delta_distance: usize,
    pub quake_bits: u64,
}

/// The names of the matches in a folder, sorted.
pub fn matches(folder: &Path) -> Result<Vec<String>, String> {
    let entries = folder
        .read_dir()
        .map_err(|error| format!("{}: {error}", folder.display()))?;
    let mut names: Vec<String> = entries
        .filter_map(|entry| {
            Some(
                entry
                    .ok()?
                    .file_name()
                    .to_str()?
                    .strip_suffix(SNAPSHOTS_SUFFIX)?
                    .to_owned(),
            )
        })
        .collect();
    if names.is_empty() {
        return Err(format!(
            "{} holds no NAME{SNAPSHOTS_SUFFIX}",
            folder.display()
        ));
    }
    names.sort();
    Ok(names)
}

pub fn load(folder: &Path, name: &str) -> Result<Vec<Snapshot>, String> {
    let mut snapshots = BTreeMap::new();
    let columns = ["snapshot", "delta_distance", "entity_bits"];
    read_rows(
        &folder.join(format!("{name}{SNAPSHOTS_SUFFIX}")),
        &columns,
        |cells| {
            let number: u64 = parse(columns[0], cells.next())?;
            let snapshot = Snapshot {
                entities: BTreeMap::new(),
                delta_distance: parse(columns[1], cells.next())?,
                quake_bits: parse(columns[2], cells.next())?,
            };
            snapshots.insert(number, snapshot);
            Ok(())
        },
    )?;

    let columns = [&["snapshot", "entity"], EntityState::COLUMNS].concat();
    read_rows(&folder.join(format!("{name}.csv.gz")), &columns, |cells| {
        let number: u64 = parse(columns[0], cells.next())?;
        let snapshot = snapshots
            .get_mut(&number)
            .ok_or(format!("snapshot {number} is not listed"))?;
        snapshot
            .entities
            .insert(parse(columns[1], cells.next())?, EntityState::parse(cells)?);
        Ok(())
    })?;
    Ok(snapshots.into_values().collect())
}

pub fn parse<T: FromStr>(column: &str, cell: Option<&str>) -> Result<T, String> {
    let cell = cell.unwrap_or_default();
    cell.parse()
        .map_err(|_| format!("{column} cannot be {cell:?}"))
}

/// Calls `on_row` with each row's cells in the order of `columns`. A `.gz` file is unzipped.
fn read_rows(
    path: &Path,
    columns: &[&str],
    mut on_row: impl FnMut(&mut dyn Iterator<Item = &str>) -> Result<(), String>,
) -> Result<(), String> {
    let mut read = || -> Result<(), Box<dyn std::error::Error>> {
        let file = File::open(path)?;
        let is_zipped = path.extension().is_some_and(|extension| extension == "gz");
        let text: Box<dyn Read> = if is_zipped {
            Box::new(MultiGzDecoder::new(file))
        } else {
            Box::new(file)
        };
        let mut table = csv::ReaderBuilder::new()
            .trim(csv::Trim::All)
            .from_reader(text);
        let header = table.headers()?;
        let find = |name| {
            header
                .iter()
                .position(|other| other == name)
                .ok_or(format!("no column {name}"))
        };
        let positions: Vec<usize> = columns
            .iter()
            .copied()
            .map(find)
            .collect::<Result<_, _>>()?;
        for row in table.records() {
            let row = row?;
            let line = row.position().map_or(0, csv::Position::line);
            let mut cells = positions.iter().map(|&position| &row[position]);
            on_row(&mut cells).map_err(|cause| format!("line {line}: {cause}"))?;
        }
        Ok(())
    };
    read().map_err(|error| format!("{}: {error}", path.display()))
}
