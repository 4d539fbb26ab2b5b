//! The real program, with no window.

use std::process::Command;

use serde_json::Value;

fn report(flags: &str) -> Value {
    let output = Command::new(env!("CARGO_BIN_EXE_fighter"))
        .args(["--headless", "--json", "--frames", "600"])
        .args(flags.split(' '))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn the_report_has_each_peers_hash_which_is_the_offline_one_and_few_bytes() {
    let online = report("--rtt 100 --loss 10");
    let hash = &report("--offline")["hashes"][0];
    assert!(hash.is_string() && *hash != report("--offline --seed 1")["hashes"][0]);
    assert_eq!(online["hashes"], Value::from([hash.clone(), hash.clone()]));
    assert_eq!(online["desyncs"], 0);
    assert!(online["rollbacks"].as_u64().unwrap() > 0);
    let bytes = online["payload_bytes_per_frame"].as_f64().unwrap();
    assert!((5.0..=20.0).contains(&bytes), "{bytes}");
}
