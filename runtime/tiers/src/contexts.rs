//! What probing code has counted, kept as a tree of calling contexts for each method that was probed.
//!
//! Methods and classes are named by their words. A method's word is only ever compared. A class's is taken out when
//! the class is unloaded, so no thread may stop for a collection while it holds the lock.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;
use tubruk_ir::probe::{Probe, ProbeKind, row};

/// A dispatched call that runs this often in a millisecond is worth the inlining that gives it a context.
const HOT_DISPATCH: f32 = 1000.0;

static TREES: Mutex<FxHashMap<u32, Tree>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// A context's number within its tree, and within one compilation. The root's is zero.
type Number = u32;

/// A call: the caller's context, its position there and the callee.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Step {
    pub caller: Number,
    pub bci: u32,
    pub method: u32,
}

/// A context in the tree of one root.
#[derive(Clone, Copy)]
pub struct Place {
    pub root: u32,
    context: Number,
}

#[derive(Clone)]
pub enum Seen {
    Outcomes(Vec<u32>),
    /// Class words with their counts. Zero stands for classes that could not be told apart.
    Classes(SmallVec<[(u32, u32); 2]>),
}

/// The probes of one piece of code.
pub struct Probes {
    pub counters: Arc<[AtomicU32]>,
    pub probes: Vec<Probe>,
    /// The call that leads to each of the compilation's contexts after the root.
    pub steps: Vec<Step>,
    /// The running time at which they started to count.
    pub started: f64,
}

/// How often a root was entered while it was probed, and in how many milliseconds. Weighed as the sites' counts are.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub entries: f32,
    pub duration: f32,
}

#[derive(Default)]
struct Tree {
    contexts: FxHashMap<Step, Number>,
    sites: FxHashMap<(Number, u32), Seen>,
    /// The contexts that have had a hot dispatch, in themselves or further in.
    dispatching: FxHashSet<Number>,
    unread: Vec<Probes>,
    usage: Usage,
}

/// The places that describe a call of `method`, the longest context first: below each of the caller's, then its own.
pub fn follow(callers: &[Place], bci: u32, method: u32) -> SmallVec<[Place; 2]> {
    let trees = TREES.lock();
    let below = |&Place { root, context: caller }: &Place| {
        Some(Place { root, context: *trees.get(&root)?.contexts.get(&Step { caller, bci, method })? })
    };
    let own = trees.contains_key(&method).then_some(Place { root: method, context: 0 });
    callers.iter().filter_map(below).chain(own).collect()
}

/// What the first of these places to have run the instruction has seen there, or else nothing if one had a probe.
pub fn seen(places: &[Place], bci: u32) -> Option<Seen> {
    let trees = TREES.lock();
    let mut found = places.iter().filter_map(|place| trees.get(&place.root)?.sites.get(&(place.context, bci)));
    found.clone().find(|seen| !seen.is_empty()).or_else(|| found.next()).cloned()
}

/// Whether a call of `method` has had a hot dispatch within it, in the longest of these contexts.
pub fn led_to_dispatch(callers: &[Place], bci: u32, method: u32) -> bool {
    let trees = TREES.lock();
    let Some((tree, caller)) = callers.first().and_then(|place| Some((trees.get(&place.root)?, place.context))) else {
        return false;
    };
    tree.contexts.get(&Step { caller, bci, method }).is_some_and(|context| tree.dispatching.contains(context))
}

pub fn add_probes(root: u32, probes: Probes) {
    TREES.lock().entry(root).or_default().unread.push(probes);
}

/// Takes the counts of the method's probes into its tree, each only once. `None` if it has never had any.
pub fn read_probes(root: u32, now: f64) -> Option<Usage> {
    let mut trees = TREES.lock();
    let tree = trees.get_mut(&root)?;
    let has_run = |probes: &mut Probes| probes.counters.iter().any(|counter| counter.load(Relaxed) != 0);
    for probes in tree.unread.extract_if(.., has_run).collect::<Vec<_>>() {
        tree.absorb(&probes, now);
    }
    Some(tree.usage).filter(|usage| usage.duration > 0.0)
}

/// All threads are stopped.
pub fn forget_unloaded(is_dead_method: impl Fn(u32) -> bool, is_dead_class: impl Fn(u32) -> bool) {
    let is_dead = |word| word != 0 && is_dead_class(word);
    TREES.lock().retain(|&root, tree| {
        for seen in tree.sites.values_mut() {
            if let Seen::Classes(classes) = seen {
                classes.retain(|seen| !is_dead(seen.0));
            }
        }
        for Probes { counters, probes, .. } in &tree.unread {
            for row in probes.iter().filter(|it| it.kind == ProbeKind::Classes).flat_map(|&it| rows(counters, it)) {
                if is_dead(row[row::CLASS as usize].load(Relaxed)) {
                    row.iter().for_each(|counter| counter.store(0, Relaxed));
                }
            }
        }
        !is_dead_method(root)
    });
}

fn counters_of(counters: &[AtomicU32], probe: Probe) -> &[AtomicU32] {
    &counters[probe.first as usize..probe.end() as usize]
}

fn rows(counters: &[AtomicU32], probe: Probe) -> impl Iterator<Item = &[AtomicU32]> {
    counters_of(counters, probe).chunks(row::LENGTH as usize)
}

impl Tree {
    fn absorb(&mut self, Probes { counters, probes, steps, started }: &Probes, now: f64) {
        let duration = (now - started).max(1.0) as f32;
        self.usage.duration = self.usage.duration / 2.0 + duration;
        let mut numbers = vec![0];
        for &step in steps {
            let next = self.contexts.len() as Number + 1;
            numbers.push(*self.contexts.entry(Step { caller: numbers[step.caller as usize], ..step }).or_insert(next));
        }
        for &probe in probes {
            if probe.kind == ProbeKind::Entries {
                self.usage.entries =
                    self.usage.entries / 2.0 + counters[probe.first as usize].load(Relaxed).max(1) as f32;
                continue;
            }
            let key = (numbers[probe.site.context.as_u32() as usize], probe.site.bci);
            let mut seen = Seen::read(counters, probe);
            if matches!(&seen, Seen::Classes(all) if all.iter().map(|it| it.1 as f32).sum::<f32>() >= HOT_DISPATCH * duration)
            {
                let caller = |&context: &Number| Some(steps[context.checked_sub(1)? as usize].caller);
                let path = std::iter::successors(Some(probe.site.context.as_u32()), caller);
                self.dispatching.extend(path.map(|context| numbers[context as usize]));
            }
            if let Some(earlier) = self.sites.get(&key) {
                seen.remember(earlier);
            }
            self.sites.insert(key, seen);
        }
    }
}

impl Seen {
    fn read(counters: &[AtomicU32], probe: Probe) -> Seen {
        if probe.kind != ProbeKind::Classes {
            return Seen::Outcomes(counters_of(counters, probe).iter().map(|count| count.load(Relaxed)).collect());
        }
        let mut classes = SmallVec::new();
        for row in rows(counters, probe) {
            let [class, count, changes] =
                [row::CLASS, row::COUNT, row::CHANGES].map(|at| row[at as usize].load(Relaxed));
            // Most changes away from a row's commonest class are followed by one back.
            let strangers = (changes / 2).min(count);
            add_class(&mut classes, class, count - strangers);
            add_class(&mut classes, 0, strangers);
        }
        Seen::Classes(classes)
    }

    /// Adds earlier counts at half their weight. What has happened once is never forgotten.
    fn remember(&mut self, earlier: &Seen) {
        match (self, earlier) {
            (Seen::Outcomes(now), Seen::Outcomes(then)) => {
                now.iter_mut().zip(then).for_each(|(now, then)| *now = now.saturating_add(then.div_ceil(2)));
            }
            (Seen::Classes(now), Seen::Classes(then)) => {
                then.iter().for_each(|&(class, count)| add_class(now, class, count.div_ceil(2)));
            }
            _ => {}
        }
    }

    fn is_empty(&self) -> bool {
        match self {
            Seen::Outcomes(counts) => counts.iter().all(|&count| count == 0),
            Seen::Classes(classes) => classes.is_empty(),
        }
    }
}

fn add_class(classes: &mut SmallVec<[(u32, u32); 2]>, class: u32, count: u32) {
    match classes.iter_mut().find(|known| known.0 == class) {
        Some(known) => known.1 = known.1.saturating_add(count),
        None if count > 0 => classes.push((class, count)),
        None => {}
    }
}
