//! Names what each feature means on the target, since a page has no sockets.

use std::env;

fn main() {
    let has = |feature| env::var_os(format!("CARGO_FEATURE_{feature}")).is_some();
    let is_page = env::var("CARGO_CFG_TARGET_FAMILY").is_ok_and(|it| it == "wasm");
    let names = [
        ("quic", has("QUIC") && !is_page),
        // The sockets that browsers reach, and their native clients.
        ("web", has("WEB") && !is_page),
        ("lan", has("LAN") && !is_page),
        ("page", has("WEB") && is_page),
        ("online", has(if is_page { "WEB" } else { "QUIC" })),
    ];
    println!("cargo::rerun-if-changed=build.rs");
    for (name, is_on) in names {
        println!("cargo::rustc-check-cfg=cfg({name})");
        if is_on {
            println!("cargo::rustc-cfg={name}");
        }
    }
}
