//! Profiles for each calling context, and the counters through which compiled code takes them.

use crate::MethodId;
use crate::oracle::TypeProfile;
use cranelift_entity::entity_impl;

/// The part of the [`Oracle`](crate::Oracle) that the upper tiers add. The first tier asks only for the plan.
pub trait Contexts {
    fn plan(&self) -> Plan;
    /// Forgets all other contexts.
    fn root_context(&mut self, method: MethodId) -> Context;
    fn inlined_context(&mut self, site: Site, callee: MethodId) -> Context;
    /// Whether much time goes into calls with several receivers within this call, or would if it were not inlined.
    fn leads_to_dispatch(&self, site: Site, callee: MethodId) -> bool;
    /// Whether the root's own code has had a probe here. If not, the answers below come from a callee's.
    fn was_probed(&self, site: Site) -> bool;
    /// What a probe has counted at a branch or a switch.
    fn context_counts(&mut self, site: Site) -> Option<Vec<u32>>;
    /// The same for the classes at a call or a type test.
    fn context_classes(&mut self, site: Site) -> Option<TypeProfile>;
}

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub tier: Tier,
    /// Entries to the root in a millisecond. Zero until it has been probed.
    pub entry_rate: f32,
    /// The root has run from start to end while it was probed, so what seemed seldom is so.
    pub has_seen_all: bool,
    /// How many rounds of probing the root has had.
    pub rounds: u32,
    /// The peak tier may give way to another round of probing.
    pub may_probe: bool,
    /// The code may bet against what only other contexts have done.
    pub trusts_contexts: bool,
}

/// How much effort a method gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    /// Modest inlining, by the interpreter's profile.
    First = 1,
    /// As `Peak`, with probes.
    Probing,
    /// Deep inlining, by what the probes have counted.
    Peak,
}

/// One activation within a compilation: the root, or a chain of calls from it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Context(u32);
entity_impl!(Context, "context");

/// An instruction in one calling context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub context: Context,
    pub bci: u32,
}

/// A run of the code's 32-bit counters.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    pub site: Site,
    pub first: u32,
    pub kind: ProbeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProbeKind {
    /// A counter for each way on from a branch or a switch.
    Outcomes(u32),
    /// One counter, of entries to the code.
    Entries,
    /// [`CLASS_ROWS`] rows, of which a hash of the class word picks one. That takes no search and no branch.
    Classes,
}

pub const CLASS_ROWS: u32 = 16;

/// The counters of one row, by index.
pub mod row {
    /// The word of the last class that came.
    pub const CLASS: u32 = 0;
    pub const COUNT: u32 = 1;
    /// How often the class changed. More than once means that several share the row.
    pub const CHANGES: u32 = 2;
    pub const LENGTH: u32 = 4;
}

impl Probe {
    /// One past its last counter.
    pub fn end(self) -> u32 {
        match self.kind {
            ProbeKind::Outcomes(count) => self.first + count,
            ProbeKind::Entries => self.first + 1,
            ProbeKind::Classes => self.first + CLASS_ROWS * row::LENGTH,
        }
    }
}
