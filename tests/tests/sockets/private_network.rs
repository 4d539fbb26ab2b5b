//! Gives a test a network of its own, in which it has any address and its own names.
//!
//! The test runs again in a second process, inside new Linux namespaces whose interfaces lead only to
//! each other. So nothing that it sends can leave.

use std::{env, fs, path::PathBuf, process, process::Command, thread};

/// Set in the second process, to the file that it sees as `/etc/hosts`.
const HOSTS: &str = "TICKWIRE_PRIVATE_HOSTS";

pub struct Network {
    hosts: PathBuf,
}

impl Network {
    /// Drops every UDP packet from now on, as a strict firewall does.
    #[cfg(feature = "web")]
    pub fn block_udp(&self) {
        // The table of local addresses comes first unless it is moved.
        let rules = "ip rule add pref 10 ipproto udp blackhole; ip rule add pref 20 lookup local; ip rule delete pref 0";
        self.shell(rules);
    }

    /// Runs commands that change it.
    pub fn shell(&self, commands: &str) {
        let script = format!("set -e; PATH=$PATH:/usr/sbin; {commands}");
        assert!(
            Command::new("sh")
                .args(["-c", &script])
                .status()
                .unwrap()
                .success()
        );
    }

    /// Makes `name` resolve to `ip` from now on.
    pub fn point(&self, name: &str, ip: &str) {
        fs::write(&self.hosts, format!("{ip} {name}\n")).unwrap();
    }
}

/// Runs `test` on a machine that has these addresses, besides those of loopback.
pub fn run(addresses: &[&str], test: impl FnOnce(&Network)) {
    if let Some(hosts) = env::var_os(HOSTS).map(PathBuf::from) {
        return test(&Network { hosts });
    }
    let name = thread::current().name().unwrap().to_owned();
    let hosts = env::temp_dir().join(format!("tickwire-hosts-{}-{name}", process::id()));
    fs::write(&hosts, "").unwrap();
    let mut script =
        format!("set -e; PATH=$PATH:/usr/sbin; mount --bind \"${HOSTS}\" /etc/hosts; ");
    script += "ip link set lo up; ";
    for address in addresses {
        // An IPv6 address is otherwise out of use until it is known to be nobody else's.
        let at_once = if address.contains(':') { "nodad" } else { "" };
        script += &format!("ip address add {address} dev lo {at_once}; ");
    }
    let output = Command::new("unshare")
        .args(["--map-root-user", "--net", "--mount", "sh", "-c"])
        .arg(script + "exec \"$0\" --exact \"$1\"")
        .arg(env::current_exe().unwrap())
        .arg(name)
        .env(HOSTS, &hosts)
        .output()
        .expect("unshare is missing, and tests/run installs it");
    fs::remove_file(hosts).unwrap();
    let [out, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(out.contains("1 passed"), "{out}{errors}");
}
