//! What the interpreter has seen, by position in the method's `Body`.
//!
//! Threads update a profile without synchronisation, so it is a hint: a count may be low and a class may be missed.

use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use crate::code::{Code, Site, SiteKind};
use crate::format::handler::Handler;
use crate::format::operands::{Branch, Call, Case, MANY_CLASSES, ProfiledCall, Switch, Test};

pub struct Profile<'a> {
    code: &'a Code,
    /// By increasing position.
    sites: Vec<&'a Site>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BranchProfile {
    pub taken: u32,
    pub not_taken: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CallProfile {
    /// All calls, whatever their receivers.
    pub count: u32,
    /// The first two receiver classes, with their counts. Empty if the call needs no selection.
    pub receivers: SmallVec<[(u32, u32); 2]>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SeenClasses {
    #[default]
    None,
    One(u32),
    Many,
}

/// The objects that a `checkcast`, `instanceof` or `aastore` was given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TypeProfile {
    pub classes: SeenClasses,
    pub null_seen: bool,
}

impl Code {
    pub fn profile(&self) -> Profile<'_> {
        let is_instruction = |site: &&Site| !matches!(site.kind, SiteKind::LoopHeader | SiteKind::Prologue);
        let mut sites: Vec<&Site> = self.sites.iter().filter(is_instruction).collect();
        sites.sort_by_key(|site| site.position);
        Profile { code: self, sites }
    }

    /// Removes the class words of unloaded classes from the profile. All threads are stopped.
    pub fn forget_classes(&self, is_unloaded: impl Fn(u32) -> bool) {
        for site in &self.sites {
            match site.kind {
                SiteKind::Test(..) => {
                    // SAFETY: the operation has this layout, and no thread is running.
                    let test = unsafe { &mut *self.operation::<Test>(site.offset) };
                    if test.seen > MANY_CLASSES && is_unloaded(test.seen) {
                        test.seen = MANY_CLASSES;
                    }
                }
                SiteKind::ProfiledCall(..) => {
                    // SAFETY: as above.
                    let call = unsafe { &mut *self.operation::<ProfiledCall>(site.offset) };
                    for (class, count) in call.classes.iter_mut().zip(&mut call.counts) {
                        if *class != 0 && is_unloaded(*class) {
                            (*class, *count) = (0, 0);
                        }
                    }
                }
                _ => {}
            }
        }
    }
}

impl Profile<'_> {
    fn site(&self, position: u32) -> Option<&Site> {
        self.sites.binary_search_by_key(&position, |site| site.position).ok().map(|index| self.sites[index])
    }

    /// Those of the instructions that may have a profile, in order.
    pub fn positions(&self) -> impl Iterator<Item = u32> {
        self.sites.chunk_by(|one, other| one.position == other.position).map(|sites| sites[0].position)
    }

    fn read<T: Copy>(&self, offset: u32) -> T {
        // SAFETY: callers name the operation's layout, which is all integers, so any mix of writes is valid.
        unsafe { self.code.operation::<T>(offset).read_volatile() }
    }

    /// Whether the instruction needs resolution and has never got it. A type test that saw only null has not.
    pub fn is_unresolved(&self, position: u32) -> bool {
        self.site(position).is_some_and(|site| {
            let unresolved = site.kind.unresolved_handler().unwrap_or(Handler::Resolve);
            self.read::<usize>(site.offset) == unresolved.address()
        })
    }

    /// Whether the instruction threw, or an exception came out of its callee.
    pub fn has_thrown(&self, position: u32) -> bool {
        self.site(position).is_some_and(|site| site.threw.load(Relaxed))
    }

    /// Whether the exception handler that starts at `position` has caught anything.
    pub fn has_caught(&self, position: u32) -> bool {
        self.code.catches.iter().any(|catch| catch.handler.target == position && catch.entered.load(Relaxed))
    }

    pub fn branch(&self, position: u32) -> Option<BranchProfile> {
        let site = self.site(position).filter(|site| site.kind == SiteKind::Branch)?;
        let Branch { taken, not_taken, .. } = self.read(site.offset);
        Some(BranchProfile { taken, not_taken })
    }

    /// The count of each case by increasing key, then that of the default.
    pub fn switch(&self, position: u32) -> Option<Vec<u32>> {
        let site = self.site(position).filter(|site| site.kind == SiteKind::Switch)?;
        let first = site.offset + size_of::<Switch>() as u32;
        let count = |case| self.read::<Case>(first + case * size_of::<Case>() as u32).count;
        Some((0..=self.read::<Switch>(site.offset).cases).map(count).collect())
    }

    pub fn call(&self, position: u32) -> Option<CallProfile> {
        let site = self.site(position)?;
        match site.kind {
            SiteKind::Call(..) => {
                Some(CallProfile { count: self.read::<Call>(site.offset).count, ..Default::default() })
            }
            SiteKind::ProfiledCall(..) => {
                let ProfiledCall { count, classes, counts, .. } = self.read(site.offset);
                let receivers = classes.into_iter().zip(counts).filter(|&(class, _)| class != 0).collect();
                Some(CallProfile { count: counts.into_iter().fold(count, u32::saturating_add), receivers })
            }
            _ => None,
        }
    }

    pub fn types(&self, position: u32) -> Option<TypeProfile> {
        let site = self.site(position).filter(|site| matches!(site.kind, SiteKind::Test(..)))?;
        let Test { seen, null_seen, .. } = self.read(site.offset);
        let classes = match seen {
            0 => SeenClasses::None,
            MANY_CLASSES => SeenClasses::Many,
            class => SeenClasses::One(class),
        };
        Some(TypeProfile { classes, null_seen: null_seen != 0 })
    }
}
