use std::time::Duration;

/// What the whole process has used.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    pub cpu: Duration,
    pub voluntary_switches: u64,
    pub involuntary_switches: u64,
}

impl Usage {
    /// Apple's kernel counts a switch as voluntary only for a sleep in its BSD layer, and reports
    /// all others as involuntary, a wait for a lock among them. Only its sum is true.
    pub fn switches_by_kind(&self, on_apple: bool) -> Vec<(&'static str, u64)> {
        if on_apple {
            return vec![("unknown", self.voluntary_switches + self.involuntary_switches)];
        }
        vec![("voluntary", self.voluntary_switches), ("involuntary", self.involuntary_switches)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_apple_switches_are_not_split_into_kinds() {
        let usage = Usage { cpu: Duration::ZERO, voluntary_switches: 2, involuntary_switches: 5 };
        assert_eq!(usage.switches_by_kind(false), [("voluntary", 2), ("involuntary", 5)]);
        assert_eq!(usage.switches_by_kind(true), [("unknown", 7)]);
    }
}
