//! A debugger finds an RPC's body on the lines where the user wrote it.

use std::backtrace::Backtrace;

use tickwire::prelude::*;

#[net_game(schema = "debugger.toml")]
#[derive(Default)]
struct Door {
    #[replicated]
    pushes: u8,
    stack: String,
}

#[net_game]
impl Door {
    #[rpc(to = Server, require_owner = false)]
    fn push(&mut self, _cx: &mut ServerCx<Self>, times: u8) {
        self.pushes += times; // The first line.
        self.stack = Backtrace::force_capture().to_string(); // The second line.
    }
}

/// The place of the first line of this file that ends in `comment`, as `debugger.rs:LINE`.
fn place(comment: &str) -> String {
    let mut lines = include_str!("debugger.rs").lines();
    let index = lines.position(|line| line.ends_with(comment)).unwrap();
    format!("debugger.rs:{}", index + 1)
}

#[test]
fn a_backtrace_has_the_users_line() {
    let mut net = Session::offline(Door::default(), Config::default());
    net.update();
    net.with_client(|door, cx| door.push(cx, 1));
    net.update();
    let stack = net.with_server(|door, _| door.stack.clone()).unwrap();
    let top: Vec<_> = stack.lines().take(2).collect();
    assert!(top[0].ends_with("Door::__tickwire_rpc_push"), "{stack}");
    assert!(
        top[1].contains(&format!("{}:", place("The second line."))),
        "{stack}"
    );
}

#[cfg(all(feature = "gdb", target_os = "linux"))]
#[test]
fn a_breakpoint_hits_on_the_users_line_and_a_step_goes_to_the_next() {
    let [first, second] = ["The first line.", "The second line."].map(place);
    let output = std::process::Command::new("gdb")
        .current_dir(env!("CARGO_TARGET_TMPDIR"))
        .args(["-batch", "-nx", "-iex", "set auto-load off"])
        .args(["-ex", &format!("break tests/{first}"), "-ex", "run"])
        .args(["-ex", "next", "-ex", "frame", "-ex", "continue", "--args"])
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", "debugger::a_backtrace_has_the_users_line"])
        .output()
        .expect("gdb is installed");
    let text = String::from_utf8_lossy(&output.stdout);
    let line_with = |start| {
        text.lines()
            .filter(|it| it.contains(start))
            .collect::<Vec<_>>()
    };
    for (lines, place) in [
        (line_with("hit Breakpoint 1"), first),
        (line_with("#0 "), second),
    ] {
        let is_in_body =
            |line: &str| line.contains("__tickwire_rpc_push") && line.ends_with(&place);
        assert!(
            matches!(lines[..], [only] if is_in_body(only)),
            "{output:?}"
        );
    }
    assert!(text.contains("exited normally"), "{output:?}");
}
