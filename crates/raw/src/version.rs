//! The versions of a page's payload.

/// Links, as a page's source names them.
pub const ROW_LINK: u8 = 15;
pub const SPARSE_LINK: u8 = 21;
pub const DENSE_LINK: u8 = 22;
/// Those of the current monitors, which carry no digits.
pub const MONITOR_LINKS: [u8; 2] = [20, 25];

/// A payload that can be read and written, with its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    /// By pad row, in whole ADC counts of 10 bits.
    Rows10 = 1,
    /// By pad row, in quarters of an ADC count of 12 bits.
    Rows = 2,
    /// By channel, in quarters of 12 bits.
    Dense = 4,
    /// The same, but a time bin whose samples all fit in 10 bits takes no more.
    Dense10 = 5,
}

impl Version {
    /// That of a page with this link and this number in its payload.
    pub(crate) fn of(link: u8, number: u8) -> Option<Self> {
        let all = [Self::Rows10, Self::Rows, Self::Dense, Self::Dense10];
        all.into_iter().find(|&version| version as u8 == number && version.link() == link)
    }

    /// Whether it names channels, and so needs a [`Cabling`](crate::Cabling).
    pub fn is_dense(self) -> bool {
        matches!(self, Self::Dense | Self::Dense10)
    }

    pub(crate) fn link(self) -> u8 {
        if self.is_dense() { DENSE_LINK } else { ROW_LINK }
    }

    /// Bits of its widest sample.
    pub(crate) fn bits(self) -> u32 {
        if self == Self::Rows10 { 10 } else { 12 }
    }

    pub(crate) fn samples_per_count(self) -> f32 {
        if self == Self::Rows10 { 1.0 } else { 4.0 }
    }
}
