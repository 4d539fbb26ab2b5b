//! The dedicated server, which every client joins.

fn main() -> std::process::ExitCode {
    tickwire::headless::run(everywhere::Plaza, tickwire::Config::default())
}
