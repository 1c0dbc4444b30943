//! The control server's view: devices, auth keys and exit nodes.
//!
//! Like the real one, it lets two daemons share a device's keys without a word.

use std::net::IpAddr;
use std::time::Duration;

use crate::scenario::{ExitCondition, TailnetFault};

/// How long a sleeping machine still shows as online.
const ONLINE_LAG: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Tailnet {
    pub(super) fault: TailnetFault,
    /// Each exit node's condition, and since when.
    exits: Vec<(ExitCondition, Duration)>,
    devices: Vec<Device>,
    keys: Vec<AuthKey>,
}

struct Device {
    is_ephemeral: bool,
    /// Only its latest key is valid.
    generation: u32,
    standing: Standing,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    Good,
    Expired,
    Removed,
}

/// What a daemon holds of a device.
#[derive(Clone, Copy, serde::Deserialize, serde::Serialize)]
pub(super) struct Keys {
    pub(super) device: usize,
    pub(super) generation: u32,
}

pub(super) struct AuthKey {
    pub(super) secret: String,
    pub(super) expires: Duration,
    pub(super) is_reusable: bool,
    pub(super) is_ephemeral: bool,
    pub(super) is_preauthorized: bool,
}

impl Tailnet {
    pub(super) fn new(exit_nodes: usize) -> Self {
        Self { exits: vec![Default::default(); exit_nodes], ..Self::default() }
    }

    pub(super) fn impair(&mut self, fault: TailnetFault) {
        let standing = match fault {
            TailnetFault::DevicesExpired => Standing::Expired,
            TailnetFault::DevicesRemoved => Standing::Removed,
            _ => return self.fault = fault,
        };
        self.devices.iter_mut().for_each(|device| device.standing = standing);
    }

    pub(super) fn set_exit(&mut self, index: usize, condition: ExitCondition, now: Duration) {
        self.exits[index] = (condition, now);
    }

    pub(super) fn exit(&self, index: usize) -> ExitCondition {
        self.exits[index].0
    }

    /// Whether it is connected to the control server, as far as that has noticed.
    pub(super) fn shows_online(&self, index: usize, now: Duration) -> bool {
        match self.exits[index] {
            (ExitCondition::Asleep, since) => now < since + ONLINE_LAG,
            (condition, _) => condition != ExitCondition::Offline,
        }
    }

    /// Whether a list of peers shows that something is wrong with it.
    pub(super) fn shows_fault(&self, index: usize, now: Duration) -> bool {
        self.is_lost(index) || !self.shows_online(index, now)
    }

    /// Whether it is no exit node any more.
    pub(super) fn is_lost(&self, index: usize) -> bool {
        matches!(
            self.exit(index),
            ExitCondition::Deleted | ExitCondition::KeyExpired | ExitCondition::Unapproved
        )
    }

    pub(super) fn add_key(&mut self, key: AuthKey) {
        self.keys.push(key);
    }

    /// `None` if the key is not valid.
    pub(super) fn register_with_key(&mut self, secret: &str, now: Duration) -> Option<Keys> {
        let index = self.keys.iter().position(|key| key.secret == secret && now < key.expires)?;
        let AuthKey { is_reusable, is_ephemeral, is_preauthorized, .. } = self.keys[index];
        if !is_reusable {
            self.keys.remove(index);
        }
        (is_preauthorized && self.fault != TailnetFault::RejectsKeys)
            .then(|| self.register(is_ephemeral))
    }

    pub(super) fn register(&mut self, is_ephemeral: bool) -> Keys {
        self.devices.push(Device { is_ephemeral, generation: 0, standing: Standing::Good });
        Keys { device: self.devices.len() - 1, generation: 0 }
    }

    /// The device gets a new key, and its earlier ones stop working.
    pub(super) fn renew(&mut self, Keys { device, .. }: Keys) -> Keys {
        let renewed = &mut self.devices[device];
        renewed.generation += 1;
        renewed.standing = Standing::Good;
        Keys { device, generation: renewed.generation }
    }

    pub(super) fn remove(&mut self, keys: Keys) {
        self.devices[keys.device].standing = Standing::Removed;
    }

    pub(super) fn standing(&self, keys: Keys) -> Standing {
        let device =
            self.devices.get(keys.device).filter(|device| device.generation == keys.generation);
        device.map_or(Standing::Expired, |device| device.standing)
    }

    pub(super) fn is_ephemeral(&self, keys: Keys) -> bool {
        self.devices[keys.device].is_ephemeral
    }

    /// Those that the admin console lists.
    pub(super) fn device_count(&self) -> usize {
        self.devices.iter().filter(|device| device.standing != Standing::Removed).count()
    }
}

/// Whether an exit node drops traffic for this address. It advertises its own LAN, so that gets through.
pub(super) fn is_filtered_at_exit(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) if matches!(ip.octets(), [192, 168, 1, _]) => false,
        IpAddr::V4(ip) => {
            ip.is_private() || ip.is_link_local() || ip.is_multicast() || is_shared(ip.into())
        }
        IpAddr::V6(ip) => ip.is_unicast_link_local() || ip.is_multicast(),
    }
}

pub(super) fn is_shared(ip: IpAddr) -> bool {
    matches!(ip, IpAddr::V4(ip) if matches!(ip.octets(), [100, 64..128, ..]))
}
