//! Profiles that outlast a run. A method that runs as stored code is not interpreted, so a later compilation that
//! inlines it must go by what earlier runs saw.

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use tubruk_cache::{Digest, Kind, Outcome, Source};
use tubruk_interpreter::{Profile, SeenClasses};
use tubruk_ir::Reason;
use tubruk_vm::{Class, ClassRef, MethodRef};

use super::names::{self, ClassName};
use crate::events::Name;

/// More classes than these at one instruction are counted as others.
const MAX_CLASSES: usize = 3;

/// For each method whose habits this run has stored, a number that changes whenever they may have.
static STORED: Mutex<FxHashMap<Digest, u32>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
static OVERRIDDEN: Mutex<FxHashSet<Digest>> = Mutex::new(FxHashSet::with_hasher(FxBuildHasher));

/// What one instruction has done. `C` names a class.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Habit<C> {
    /// For each way on from a branch or a switch.
    pub counts: Vec<u32>,
    /// The receivers of a call or the objects of a type test. `None` at any other instruction.
    pub classes: Option<Vec<(C, u32)>>,
    pub other_classes: u32,
    pub null_seen: bool,
    pub has_thrown: bool,
}

impl Habit<ClassRef> {
    /// What the interpreter has seen in this run. No collection may come before the classes are kept.
    pub fn of(profile: &Profile, bci: u32) -> Self {
        let branch = profile.branch(bci).map(|branch| [branch.taken, branch.not_taken].into());
        let (words, total, null_seen) = match (profile.call(bci), profile.types(bci)) {
            (Some(call), _) => (Some(call.receivers), call.count, false),
            (_, Some(test)) => match test.classes {
                SeenClasses::One(class) => (Some([(class, 1)].into_iter().collect()), 1, test.null_seen),
                seen => (Some(SmallVec::new()), u32::from(seen == SeenClasses::Many), test.null_seen),
            },
            _ => (None, 0, false),
        };
        // SAFETY: a collection takes the classes that it unloads out of the profiles.
        let class = |&(word, count): &(u32, u32)| (unsafe { Class::from_word(word) }, count);
        Habit {
            counts: branch.or_else(|| profile.switch(bci)).unwrap_or_default(),
            classes: words.as_ref().map(|words| words.iter().map(class).collect()),
            other_classes: words.iter().flatten().fold(total, |rest, seen| rest.saturating_sub(seen.1)),
            null_seen,
            has_thrown: profile.has_thrown(bci),
        }
    }
}

impl<C: Copy + PartialEq> Habit<C> {
    /// The classes that have no new name become others.
    pub fn rename<D>(&self, mut rename: impl FnMut(C) -> Option<D>) -> Habit<D> {
        let mut other_classes = self.other_classes;
        let mut rename = |&(class, count): &(C, u32)| {
            let renamed = rename(class);
            other_classes = other_classes.saturating_add(if renamed.is_none() { count.max(1) } else { 0 });
            Some((renamed?, count))
        };
        let classes = self.classes.as_ref().map(|classes| classes.iter().filter_map(&mut rename).collect());
        let Habit { null_seen, has_thrown, .. } = *self;
        Habit { counts: self.counts.clone(), classes, other_classes, null_seen, has_thrown }
    }

    /// Adds what an earlier run saw, at half its weight. What has happened once is never forgotten.
    pub fn remember(&mut self, earlier: &Habit<C>) {
        let add = |now: &mut u32, then: u32| *now = now.saturating_add(then.div_ceil(2));
        self.counts.iter_mut().zip(&earlier.counts).for_each(|(now, &then)| add(now, then));
        add(&mut self.other_classes, earlier.other_classes);
        if let (Some(classes), Some(earlier)) = (&mut self.classes, &earlier.classes) {
            for &(class, count) in earlier {
                match classes.iter().position(|seen| seen.0 == class) {
                    Some(index) => add(&mut classes[index].1, count),
                    None if classes.len() < MAX_CLASSES => classes.push((class, count.div_ceil(2))),
                    None => add(&mut self.other_classes, count.max(1)),
                }
            }
        }
        self.null_seen |= earlier.null_seen;
        self.has_thrown |= earlier.has_thrown;
    }

    fn is_blank(&self) -> bool {
        let has_counts = self.counts.iter().any(|&count| count > 0) || self.other_classes > 0;
        !(has_counts || self.null_seen || self.has_thrown) && self.classes.iter().flatten().next().is_none()
    }
}

/// What one method has done in earlier runs.
#[derive(Default, Serialize, Deserialize)]
pub struct Habits {
    /// By increasing position.
    instructions: Vec<(u32, Habit<ClassName>)>,
    /// The position and the reason of each speculation that has failed.
    failures: Vec<(u32, u8)>,
}

impl Habits {
    /// Another program's habits would only blur this one's, so they serve just for a method that has none.
    pub fn load(method: MethodRef) -> Option<Habits> {
        let record = super::shelf()?.find(Kind::Profile, names::method_key(method))?;
        let is_wanted = record.source == Source::Own || !tubruk_vm::exec::has_started(method);
        is_wanted.then(|| tubruk_cache::decode(record.bytes)).flatten()
    }

    pub fn at(&self, bci: u32) -> Option<&Habit<ClassName>> {
        self.instructions.binary_search_by_key(&bci, |it| it.0).ok().map(|index| &self.instructions[index].1)
    }

    pub fn has_failed(&self, bci: u32, reason: u8) -> bool {
        self.failures.contains(&(bci, reason))
    }

    /// Stores what `method` has done in this run, on top of `earlier`.
    pub fn store(method: MethodRef, earlier: Option<&Habits>) {
        let (Some(shelf), Some(code)) = (super::shelf(), tubruk_vm::exec::existing_code(method)) else { return };
        let mut failures = method.state().compiled.failed_speculations();
        let activity = if tubruk_vm::exec::has_started(method) { crate::policy::activity(method) } else { 0 };
        let (key, progress) = (names::method_key(method), activity.wrapping_add(failures.len() as u32));
        if STORED.lock().insert(key, progress).or(earlier.map(|_| 0)) == Some(progress) {
            return;
        }
        let profile = code.profile();
        let habit = |bci| {
            let mut habit = Habit::of(&profile, bci).rename(|class| Some(ClassName::of(class)));
            earlier.and_then(|earlier| earlier.at(bci)).inspect(|earlier| habit.remember(earlier));
            (!habit.is_blank()).then_some((bci, habit))
        };
        // The next run resolves things at other times.
        failures.retain(|failure| failure.1 != Reason::Unresolved as u8);
        failures.extend(earlier.iter().flat_map(|earlier| &earlier.failures));
        failures.sort_unstable();
        failures.dedup();
        let habits = Habits { instructions: profile.positions().filter_map(habit).collect(), failures };
        shelf.put(Kind::Profile, key, tubruk_cache::encode(&habits));
        super::note(Kind::Profile, Outcome::Saved, &Name(method));
    }
}

fn override_key(class: ClassRef, method: MethodRef) -> Digest {
    ClassName::of(class).key(u128::from_be_bytes(names::method_key(method).0))
}

/// Whether a call of `method` on an instance of `class` has had several targets in an earlier run of this program.
pub fn was_overridden(class: ClassRef, method: MethodRef) -> bool {
    let record = super::shelf().and_then(|shelf| shelf.find(Kind::Override, override_key(class, method)));
    record.is_some_and(|record| record.source == Source::Own)
}

pub fn store_override(class: ClassRef, method: MethodRef) {
    if let Some(shelf) = super::shelf()
        && let key = override_key(class, method)
        && OVERRIDDEN.lock().insert(key)
    {
        shelf.put(Kind::Override, key, vec![1]);
    }
}
