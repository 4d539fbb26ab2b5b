use tickwire::prelude::*;

#[derive(Wire)]
pub struct Save {
    #[wire(serde)]
    pub path: std::path::PathBuf,
}

fn main() {}
