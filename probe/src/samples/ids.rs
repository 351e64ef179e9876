use std::num::NonZeroU32;

/// The kernel's id for a thread. Never 0.
pub(crate) type ThreadId = u32;

/// A route template's number. It is never 0, so that an atomic can store "no route" as 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RouteId(NonZeroU32);

impl RouteId {
    #[inline]
    pub fn from_bits(bits: u32) -> Option<Self> {
        NonZeroU32::new(bits).map(Self)
    }

    #[inline]
    pub fn bits(self) -> u32 {
        self.0.get()
    }
}
