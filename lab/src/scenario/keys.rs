//! The keys of each kind of map, as enums that the build makes from `vocabulary.yaml`.
//!
//! A reader can name no key that the vocabulary lacks, and so none that has no help.

use egress_gateway::yaml::{Fields, Node, Problem};

/// The keys of one kind of map.
pub(super) trait Key: Copy + 'static {
    const NAMES: &[&str];

    fn name(self) -> &'static str;

    /// The map's entries, if each has one of these keys.
    fn fields(map: &Node) -> Result<Fields<'_>, Problem> {
        map.fields(Self::NAMES)
    }
}

/// Keys that are read by going through a map's entries.
pub(super) trait WalkedKey: Key {
    const ALL: &[Self];

    fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().position(|known| *known == name).map(|index| Self::ALL[index])
    }

    /// The key that a node names. The error calls it `wanted`.
    fn read(node: &Node, wanted: &str) -> Result<Self, Problem> {
        let name = node.one_of(wanted, Self::NAMES)?;
        Self::named(name).ok_or_else(|| node.is_not(wanted))
    }
}

macro_rules! keys {
    (walked $shape:ident { $($key:ident = $name:literal,)* }) => {
        keys! { $shape { $($key = $name,)* } }

        impl WalkedKey for $shape {
            const ALL: &[Self] = &[$(Self::$key),*];
        }
    };
    ($shape:ident { $($key:ident = $name:literal,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(super) enum $shape {
            $($key),*
        }

        impl Key for $shape {
            const NAMES: &[&str] = &[$($name),*];

            fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }
        }

        impl AsRef<str> for $shape {
            fn as_ref(&self) -> &str {
                self.name()
            }
        }

        impl std::fmt::Display for $shape {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/keys.rs"));
