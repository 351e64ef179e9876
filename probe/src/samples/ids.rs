use std::num::NonZeroU32;

pub(crate) use starvelab_inspect::steps::ThreadId;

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
