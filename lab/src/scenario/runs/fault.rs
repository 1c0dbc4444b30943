//! What can go wrong around a run, by the words that a scenario has for it.
#![expect(missing_docs, reason = "docs/runs-in-the-lab.md describes each word")]

use std::time::Duration;

/// An enum, and the table from a scenario's words to its variants. The first is the sound state.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $first_word:literal => $first:ident, $($word:literal => $variant:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum $name {
            #[default]
            $first,
            $($variant,)*
        }

        impl $name {
            pub(in crate::scenario) const WORDS: &[(&str, Self)] = &[($first_word, Self::$first), $(($word, Self::$variant),)*];
        }
    };
}

words! {
    /// The state of an exit node.
    ExitCondition {
        "online" => Online,
        "offline" => Offline,
        "asleep" => Asleep,
        "deleted" => Deleted,
        "key_expired" => KeyExpired,
        "unapproved" => Unapproved,
        "deleted_before_dial" => DeletedBeforeDial,
        "deleted_during_dial" => DeletedDuringDial,
        "dns_forbidden" => DnsForbidden,
        "dns_failing" => DnsFailing,
    }
}

words! {
    /// The state of the control server and the key API, or what an administrator does there.
    TailnetFault {
        "working" => Working,
        "control_down" => ControlDown,
        "control_slow" => ControlSlow,
        "rejects_keys" => RejectsKeys,
        "api_failing" => ApiFailing,
        "api_throttled" => ApiThrottled,
        "api_quota_spent" => ApiQuotaSpent,
        "api_throttled_until" => ApiThrottledUntil,
        "api_pause_too_long" => ApiPauseTooLong,
        "api_throttled_briefly" => ApiThrottledBriefly,
        "api_garbled" => ApiGarbled,
        "keys_throttled" => KeysThrottled,
        "keys_garbled" => KeysGarbled,
        "api_busy" => ApiBusy,
        "keys_busy" => KeysBusy,
        "client_forbidden" => ClientForbidden,
        "keys_failing" => KeysFailing,
        "client_invalid" => ClientInvalid,
        "token_expired" => TokenExpired,
        "wants_approval" => WantsApproval,
        "has_flow_logs" => HasFlowLogs,
        "needs_flow_logs" => NeedsFlowLogs,
        "locked" => Locked,
        "client_revoked" => ClientRevoked,
        "scope_missing" => ScopeMissing,
        "tag_not_permitted" => TagNotPermitted,
        "nobody_approves" => NobodyApproves,
        "devices_expired" => DevicesExpired,
        "devices_removed" => DevicesRemoved,
    }
}

words! {
    /// How daemons behave from now on, or what the latest does at once.
    DaemonFault {
        "working" => Working,
        "missing" => Missing,
        "too_old" => TooOld,
        "ignores_setting" => IgnoresSetting,
        "crashes_at_start" => CrashesAtStart,
        "ignores_sigterm" => IgnoresSigterm,
        "stuck" => Stuck,
        "outlives_script" => OutlivesScript,
        "renews_keys_on_stop" => RenewsKeysOnStop,
        "crashes" => Crashes,
        "hangs" => Hangs,
        "logs_out" => LogsOut,
        "changes_exit" => ChangesExit,
        "renews_keys" => RenewsKeys,
    }
}

words! {
    /// How browsers behave from now on, or what the latest does at once.
    BrowserFault {
        "working" => Working,
        "missing" => Missing,
        "ignores_sigterm" => IgnoresSigterm,
        "exits" => Exits,
        "fails" => Fails,
        "too_old" => TooOld,
        "crashes" => Crashes,
    }
}

words! {
    /// What the master key's command prints, or its file holds.
    VaultFault {
        "working" => Working,
        "failing" => Failing,
        "hanging" => Hanging,
        "other_key" => OtherKey,
        "short_key" => ShortKey,
        "with_line_end" => WithLineEnd,
        "shortest_key" => ShortestKey,
        "binary_key" => BinaryKey,
    }
}

words! {
    /// What the gateways' machines cannot do with their files.
    DiskFault {
        "working" => Working,
        "no_locks" => NoLocks,
        "no_folders" => NoFolders,
        "full" => Full,
    }
}

words! {
    /// What is done to a gateway's process, or to a guard's.
    ProcessFault {
        "thawed" => Thawed,
        "frozen" => Frozen,
        "killed" => Killed,
        "terminated" => Terminated,
        "restarted" => Restarted,
        "rebooted" => Rebooted,
    }
}

/// What becomes of a gateway's requests to the store.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StoreFault {
    #[default]
    Healthy,
    Unreachable,
    Refusing,
    RefusesOnce,
    RejectsLogin,
    LosesWrites,
    LosesOneWrite,
    LosesReplies,
    LosesOneReply,
    Slow(Duration),
    LateWrites(Duration),
}

impl StoreFault {
    pub(in crate::scenario) const WORDS: &[(&str, Self)] = &[
        ("healthy", Self::Healthy),
        ("unreachable", Self::Unreachable),
        ("refusing", Self::Refusing),
        ("refuses_once", Self::RefusesOnce),
        ("rejects_login", Self::RejectsLogin),
        ("loses_writes", Self::LosesWrites),
        ("loses_one_write", Self::LosesOneWrite),
        ("loses_replies", Self::LosesReplies),
        ("loses_one_reply", Self::LosesOneReply),
    ];
}

impl DaemonFault {
    /// Whether it is done to the latest daemon, and is not a state of them all.
    pub fn acts_at_once(self) -> bool {
        matches!(
            self,
            Self::Crashes | Self::Hangs | Self::LogsOut | Self::ChangesExit | Self::RenewsKeys
        )
    }
}

impl BrowserFault {
    /// Whether it is done to the latest browser, and is not a state of them all.
    pub fn acts_at_once(self) -> bool {
        matches!(self, Self::Exits | Self::Fails | Self::Crashes)
    }
}
