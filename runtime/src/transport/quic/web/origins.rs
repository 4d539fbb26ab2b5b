//! Which pages may connect.

use std::net::{IpAddr, SocketAddr};

use url::{Host, Url};

use crate::transport::address::household;

/// The origins as a game wrote them, if it has.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origins(pub(crate) Option<Vec<String>>);

impl Origins {
    /// Names the first that is no origin.
    pub(crate) fn check(&self) -> Result<(), String> {
        match self
            .0
            .iter()
            .flatten()
            .find(|it| it.trim() != "*" && parse(it).is_none())
        {
            Some(wrong) => Err(format!(
                "`{wrong}` is no origin; write one as `https://example.com`"
            )),
            None => Ok(()),
        }
    }

    /// Whether a page of this origin may connect. It `may_be_probing` if it is near, and has no invite.
    pub(super) fn allow(&self, origin: &str, may_be_probing: bool) -> bool {
        let page = parse(origin).filter(|_| origin.contains("://"));
        let Some(allowed) = &self.0 else {
            // A public site must not find its way into a game on its visitor's own network.
            return !may_be_probing || page.as_ref().and_then(Url::host).is_some_and(is_local);
        };
        let is_match = |text: &String| {
            let (pattern, page) = (parse(text)?, page.as_ref()?);
            let (wanted, host) = (pattern.host_str()?, page.host_str()?);
            let is_host = wanted
                .strip_prefix('*')
                .map_or(wanted == host, |it| host.ends_with(it));
            Some(is_host && pattern.scheme() == page.scheme() && pattern.port() == page.port())
        };
        allowed
            .iter()
            .any(|it| it.trim() == "*" || is_match(it) == Some(true))
    }
}

/// Whether a connection comes from the server's own network. In IPv6 that has public addresses.
pub(super) fn is_near(from: SocketAddr, local: Option<IpAddr>) -> bool {
    is_private(from.ip()) || local.is_some_and(|it| household((it, 0).into()) == household(from))
}

/// Any path is ignored, and a bare host is taken to be served by HTTPS.
fn parse(text: &str) -> Option<Url> {
    let url = match text.contains("://") {
        true => Url::parse(text.trim()),
        false => Url::parse(&format!("https://{}", text.trim())),
    };
    let is_sound = |host: &str| !host.strip_prefix("*.").unwrap_or(host).contains(['*', ',']);
    url.ok().filter(|it| it.host_str().is_some_and(is_sound))
}

fn is_local(host: Host<&str>) -> bool {
    match host {
        Host::Domain(name) => {
            !name.contains('.') || [".local", ".localhost"].iter().any(|it| name.ends_with(it))
        }
        Host::Ipv4(ip) => is_private(ip.into()),
        Host::Ipv6(ip) => is_private(ip.into()),
    }
}

fn is_private(ip: IpAddr) -> bool {
    match ip.to_canonical() {
        // The last is 100.64.0.0/10, which VPNs use.
        IpAddr::V4(ip) => {
            ip.is_loopback() || ip.is_private() || ip.is_link_local() || ip.to_bits() >> 22 == 0x191
        }
        IpAddr::V6(ip) => ip.is_loopback() || ip.is_unique_local() || ip.is_unicast_link_local(),
    }
}
