//! A headless browser on one page, with a profile of its own. It needs no driver.

use std::{
    fs,
    process::{Child, Command, Stdio},
};

use tempfile::TempDir;

use crate::Error;

/// Its own services go to a proxy on loopback that is not there. Pages and games on loopback do not.
const FIREFOX_SETTINGS: &str = r#"
user_pref("network.proxy.type", 1);
user_pref("network.proxy.http", "127.0.0.1");
user_pref("network.proxy.http_port", 1);
user_pref("network.proxy.ssl", "127.0.0.1");
user_pref("network.proxy.ssl_port", 1);
user_pref("network.proxy.failover_direct", false);
user_pref("network.dns.disablePrefetch", true);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
"#;

const CHROMIUM_FLAGS: [&str; 9] = [
    "--headless",
    // It refuses to run as root otherwise.
    "--no-sandbox",
    "--disable-gpu",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-popup-blocking",
    "--host-resolver-rules=MAP game.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

/// A headless browser on one page, for tests. Dropping it ends the browser.
pub struct Browser {
    process: Child,
    _profile: TempDir,
}

impl Browser {
    /// Opens `chromium` or `firefox`.
    ///
    /// # Errors
    ///
    /// If it is not installed.
    pub fn open(name: &str, url: &str, flags: &[String]) -> Result<Self, Error> {
        let profile = TempDir::new()?;
        let mut command = Command::new(if name == "firefox" {
            "firefox-esr"
        } else {
            name
        });
        if name == "firefox" {
            fs::write(profile.path().join("user.js"), FIREFOX_SETTINGS)?;
            command
                .args(["--headless", "--no-remote", "--profile"])
                .arg(profile.path());
        } else {
            command
                .args(CHROMIUM_FLAGS)
                .arg(format!("--user-data-dir={}", profile.path().display()));
        }
        command.args(flags).arg(url).env("HOME", profile.path());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        Ok(Self {
            process: process.map_err(|cause| format!("cannot start {name}: {cause}"))?,
            _profile: profile,
        })
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Its helpers are in its group.
        let _ = Command::new("sh")
            .args(["-c", &format!("kill -KILL -{}", self.process.id())])
            .status();
        let _ = self.process.wait();
    }
}
