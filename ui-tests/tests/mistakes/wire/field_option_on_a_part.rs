use tickwire::prelude::*;

#[derive(Wire)]
pub struct Pose {
    #[wire(interpolate)]
    pub at: Vec3,
}

fn main() {}
