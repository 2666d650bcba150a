//! Which stored code each class's methods have, and what has become of it in this run.
//!
//! A method may have several versions, as code can run only once all that it rests on is there. The best one may have to
//! wait for a class that the program initialises late, while a lesser one serves from the first call.

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};
use tubruk_cache::{Digest, Kind, Outcome, Source};
use tubruk_code::Code;
use tubruk_ir::probe::Tier;
use tubruk_vm::{ClassRef, MethodRef};

use super::names::ClassName;
use crate::events::Name;

/// For each entry to a method.
const MAX_VERSIONS: usize = 4;

static LISTS: Mutex<FxHashMap<Digest, List>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
static USES: Mutex<FxHashMap<(MethodRef, Digest), Use>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
/// By the number of its compilation, the current code that is stored.
static CURRENT: Mutex<FxHashMap<u32, Version>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Version {
    /// Its index in its class.
    pub method: u16,
    pub loop_entry: Option<u32>,
    pub tier: u8,
    /// That of its record.
    pub key: Digest,
    /// The bytes of machine code that the first tier made of the method.
    pub first_size: u32,
    /// How many runs have begun to probe the method while it had this code, and have not finished.
    pub probings: u8,
    /// It was made while a version that is at least as good had to wait.
    pub is_stopgap: bool,
    /// One of its speculations or assumptions has failed. It stays until there is a successor.
    pub is_spoiled: bool,
    /// It is another program's, and this one has not used it.
    pub is_borrowed: bool,
}

/// Higher is better.
pub type Rank = (u8, bool, bool, bool);

impl Version {
    pub fn rank(self) -> Rank {
        (self.tier, !self.is_borrowed, !self.is_spoiled, !self.is_stopgap)
    }

    fn shares_entry(self, other: Version) -> bool {
        (self.method, self.loop_entry) == (other.method, other.loop_entry)
    }
}

/// The versions of one class's methods, by method. Of two that rank the same, the newer comes first.
#[derive(Default)]
struct List {
    versions: Vec<Version>,
    is_changed: bool,
}

/// What has become of a version in this run.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    /// It has not had its turn, for this reason.
    HeldUp(&'static str),
    Installed,
    /// It has been installed, and may be once more.
    Excused,
    /// It has had both turns, or this run has made it.
    Spent,
    Rejected,
}

impl Use {
    fn is_over(self) -> bool {
        !matches!(self, Use::HeldUp(_) | Use::Excused)
    }

    fn has_run(self) -> bool {
        matches!(self, Use::Installed | Use::Excused | Use::Spent)
    }
}

fn list_key(class: ClassRef) -> Digest {
    ClassName::of(class).key(u128::from_le_bytes(super::code_shape().0))
}

fn load(key: Digest) -> Option<List> {
    let record = super::shelf()?.find(Kind::CodeList, key)?;
    let mut versions: Vec<Version> = tubruk_cache::decode(record.bytes)?;
    if record.source != Source::Own {
        // The upper tiers bet on one program's ways.
        versions.retain(|version| version.tier == Tier::First as u8 && !version.is_spoiled);
        versions.iter_mut().for_each(|version| version.is_borrowed = true);
    }
    Some(List { versions, is_changed: false })
}

fn read<T>(class: ClassRef, read: impl FnOnce(&[Version]) -> T) -> T {
    let (key, mut lists) = (list_key(class), LISTS.lock());
    if !lists.contains_key(&key) {
        lists.extend(load(key).map(|list| (key, list)));
    }
    read(lists.get(&key).map_or(&[], |list| &list.versions))
}

fn change(class: ClassRef, change: impl FnOnce(&mut Vec<Version>)) {
    let (key, mut lists) = (list_key(class), LISTS.lock());
    let list = lists.entry(key).or_insert_with(|| load(key).unwrap_or_default());
    change(&mut list.versions);
    list.versions.sort_by_key(|version| (version.method, std::cmp::Reverse(version.rank())));
    list.is_changed = true;
}

fn amend(method: MethodRef, key: Digest, amend: impl FnOnce(&mut Version)) {
    change(method.holder(), |versions| versions.iter_mut().find(|version| version.key == key).map_or((), amend));
}

/// By method, the best first.
pub fn of_class(class: ClassRef) -> Vec<Version> {
    read(class, <[Version]>::to_vec)
}

/// Those that have not had their turn, the best first.
pub fn untried(method: MethodRef, loop_entry: Option<u32>) -> Vec<Version> {
    let mut versions: Vec<Version> = read(method.holder(), |versions| {
        let own = versions[versions.partition_point(|version| version.method < method.index)..].iter();
        own.take_while(|it| it.method == method.index).filter(|it| it.loop_entry == loop_entry).copied().collect()
    });
    versions.retain(|&version| !has_had_turn(method, version));
    versions
}

pub fn has_had_turn(method: MethodRef, version: Version) -> bool {
    USES.lock().get(&(method, version.key)).is_some_and(|usage| usage.is_over())
}

/// Tells whether it was still to come.
pub fn take_turn(method: MethodRef, version: Version, usage: Use) -> bool {
    let mut uses = USES.lock();
    let earlier = uses.get(&(method, version.key)).copied();
    uses.insert((method, version.key), if earlier.is_some_and(Use::has_run) { Use::Spent } else { usage });
    !earlier.is_some_and(Use::is_over)
}

pub fn held_up(method: MethodRef, version: Version, why: &'static str) {
    if let Use::HeldUp(reason) = USES.lock().entry((method, version.key)).or_insert(Use::HeldUp(why)) {
        *reason = why;
    }
}

/// Notes why the code that still waits has not run.
pub fn explain() {
    for (&(method, _), usage) in USES.lock().iter() {
        if let Use::HeldUp(why) = usage {
            super::note(Kind::Code, Outcome::Rejected(why), &Name(method));
        }
    }
}

/// Gives the method's peak versions a second turn. Their bets may have failed only while the program was starting.
pub fn excuse_peak(method: MethodRef) {
    let is_peak = |version: &Version| version.method == method.index && version.tier == Tier::Peak as u8;
    for version in of_class(method.holder()).into_iter().filter(is_peak) {
        if let Some(usage @ Use::Installed) = USES.lock().get_mut(&(method, version.key)) {
            *usage = Use::Excused;
        }
    }
}

/// Code that is not stored is as good as any of its tier, as it knows this run.
pub fn rank_of(code: &Code) -> Rank {
    CURRENT.lock().get(&code.id()).map_or((code.tier(), true, true, true), |version| version.rank())
}

pub fn installed(method: MethodRef, code: &Code, version: Version) {
    if version.is_borrowed {
        amend(method, version.key, |version| version.is_borrowed = false);
    }
    CURRENT.lock().insert(code.id(), Version { is_borrowed: false, ..version });
}

pub fn probed(method: MethodRef, version: Version) {
    amend(method, version.key, |stored| stored.probings = version.probings.saturating_add(1));
}

/// Gives the version that the code was, if it is stored.
pub fn retired(code: &Code) -> Option<Version> {
    CURRENT.lock().remove(&code.id())
}

pub fn spoil(method: MethodRef, version: Version) {
    if !version.is_spoiled && !version.is_borrowed {
        amend(method, version.key, |version| version.is_spoiled = true);
    }
}

/// Lists a version that this run has made, and drops those that it makes needless. Gives it as it is listed.
pub fn add(method: MethodRef, mut new: Version) -> Version {
    let waits = |version: &Version| version.tier >= new.tier && !version.is_borrowed;
    new.is_stopgap = untried(method, new.loop_entry).iter().any(|version| version.key != new.key && waits(version));
    take_turn(method, new, Use::Spent);
    let usage = |version: &Version| USES.lock().get(&(method, version.key)).copied();
    change(method.holder(), |versions| {
        let mut older: Vec<_> = versions.extract_if(.., |version| version.shares_entry(new)).collect();
        older.retain(|version| version.key != new.key && !version.is_borrowed);
        let is_outdone = |version: &mut Version| {
            let is_replaced =
                version.is_spoiled || version.tier == Tier::Peak as u8 && usage(version).is_some_and(Use::has_run);
            version.tier == new.tier && version.is_stopgap == new.is_stopgap && is_replaced
        };
        let mut dropped: Vec<_> = older.extract_if(.., is_outdone).collect();
        if older.len() >= MAX_VERSIONS {
            let worth = |&index: &usize| (usage(&older[index]).is_some_and(Use::has_run), older[index].tier);
            dropped.extend((0..older.len()).rev().min_by_key(worth).map(|index| older.remove(index)));
        }
        dropped.iter().for_each(|version| super::shelf().map_or((), |shelf| shelf.remove(Kind::Code, version.key)));
        older.iter_mut().filter(|_| new.tier == Tier::Peak as u8).for_each(|version| version.probings = 0);
        versions.push(new);
        versions.extend(older);
    });
    new
}

pub fn save() {
    let Some(shelf) = super::shelf() else { return };
    for (&key, list) in LISTS.lock().iter_mut().filter(|(_, list)| list.is_changed) {
        shelf.put(Kind::CodeList, key, tubruk_cache::encode(&list.versions));
        list.is_changed = false;
    }
}

pub fn forget_unloaded() {
    USES.lock().retain(|(method, _), _| !method.holder().domain.is_dead());
}
