//! The VM as the collector sees it.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use tubruk_heap::{Pause, PauseKind, Phase, Request, RootVisitor, Runtime};

use super::{Strength, globals, references, unload};
use crate::loader::Domain;
use crate::loader::domain::DOMAINS;
use crate::object::string::{self, Among};
use crate::thread::safepoint::World;
use crate::{Class, Loader, compiled, exec, monitor, vm};

/// The roots of domains that may hold young objects. A young collection need not look at the others.
static YOUNG_DOMAIN_ROOTS: Mutex<Vec<&'static AtomicUsize>> = Mutex::new(Vec::new());

static MARKING: AtomicBool = AtomicBool::new(false);

/// Whether a concurrent cycle is between its first and its last marking pause.
pub(crate) fn is_marking() -> bool {
    MARKING.load(Relaxed)
}

pub(super) fn end_marking() {
    if MARKING.swap(false, Relaxed) {
        DOMAINS.lock().iter().for_each(|domain| domain.is_new.store(false, Relaxed));
    }
}

fn is_young(slot: &AtomicUsize) -> bool {
    vm().heap.is_young(slot.load(Relaxed))
}

pub(crate) fn note_domain_root(slot: &'static AtomicUsize) {
    if is_young(slot) {
        YOUNG_DOMAIN_ROOTS.lock().push(slot);
    }
}

pub(super) struct Roots<'a> {
    world: &'a World<'a>,
    dead: Vec<&'static Domain>,
    phase: Phase,
}

impl<'a> Roots<'a> {
    pub fn new(world: &'a World, request: Request) -> Self {
        if request.full || request.clear_soft {
            end_marking();
        }
        Self { world, dead: Vec::new(), phase: Phase::Young }
    }

    pub fn finish(self, pauses: &[Pause]) {
        if pauses.last().is_some_and(|pause| pause.kind == PauseKind::InitialMark) {
            MARKING.store(true, Relaxed);
        }
        YOUNG_DOMAIN_ROOTS.lock().retain(|slot| is_young(slot));
        // SAFETY: marking did not reach these, and `weak_roots` removed every weak mention of them.
        unsafe { unload::free(self.dead) };
    }

    fn mark_domains(&self, visitor: &mut impl RootVisitor) {
        let domains = DOMAINS.lock().clone();
        domains.iter().for_each(|domain| domain.is_marked.store(false, Relaxed));
        let held = domains
            .iter()
            .filter(|domain| !domain.is_unloadable || domain.is_pinned.load(Relaxed) || domain.is_new.load(Relaxed));
        held.for_each(|domain| mark(domain, visitor));
        for thread in self.world.threads() {
            exec::visit_classes(thread, &mut |class| mark(class.domain, visitor));
        }
    }
}

fn mark(domain: &'static Domain, visitor: &mut impl RootVisitor) {
    if !domain.is_dead() {
        return;
    }
    let mut pending = vec![domain];
    while let Some(domain) = pending.pop() {
        if !domain.is_marked.swap(true, Relaxed) {
            let contents = domain.contents.lock();
            contents.roots.iter().for_each(|slot| visitor.visit(slot.as_ptr()));
            pending.extend(&contents.kept);
        }
    }
}

/// The weak roots and those of the surviving domains, which marking did not need to list.
fn update_remaining(visit: &mut impl FnMut(*mut usize)) {
    let mut young = YOUNG_DOMAIN_ROOTS.lock();
    young.clear();
    for domain in DOMAINS.lock().iter() {
        for slot in &domain.contents.lock().roots {
            visit(slot.as_ptr());
            young.extend(is_young(slot).then_some(slot));
        }
    }
    globals::for_each(Strength::Weak, |slot| visit(slot.as_ptr()));
    string::retain_interned(Among::All, |address| {
        visit(address);
        true
    });
}

impl Runtime for Roots<'_> {
    fn roots(&mut self, phase: Phase, visitor: &mut impl RootVisitor) {
        self.phase = phase;
        if phase == Phase::Mark {
            self.mark_domains(visitor);
        }
        let visit = &mut |slot| visitor.visit(slot);
        for thread in self.world.threads() {
            thread.visit_roots(visit);
            exec::visit_frames(thread, visit);
        }
        monitor::visit_roots(visit);
        visit(references::PENDING.as_ptr());
        globals::for_each(Strength::Strong, |slot| visit(slot.as_ptr()));
        compiled::visit_roots(self.world, phase, visit);
        match phase {
            Phase::Young => YOUNG_DOMAIN_ROOTS.lock().iter().for_each(|slot| visit(slot.as_ptr())),
            Phase::Mixed => {
                for domain in DOMAINS.lock().iter() {
                    domain.contents.lock().roots.iter().for_each(|slot| visit(slot.as_ptr()));
                }
            }
            Phase::Mark => {}
            Phase::Update => update_remaining(visit),
        }
    }

    fn reached_class(&mut self, class_word: u32, visitor: &mut impl RootVisitor) {
        // SAFETY: the word comes from a live object, and nothing is unloaded before marking ends.
        mark(unsafe { Class::from_word(class_word) }.domain, visitor);
    }

    fn reached_loader(&mut self, loader: usize, visitor: &mut impl RootVisitor) {
        // SAFETY: the collector reports only class loaders.
        if let Some(loader) = unsafe { Loader::at(loader) } {
            mark(loader.domain, visitor);
        }
    }

    fn weak_roots(&mut self, full: bool, is_live: &mut impl FnMut(usize) -> Option<usize>) {
        globals::for_each(Strength::Weak, |slot| slot.store(is_live(slot.load(Relaxed)).unwrap_or(0), Relaxed));
        let among = if self.phase == Phase::Young { Among::Young } else { Among::All };
        string::retain_interned(among, |address| is_live(*address).map(|moved| *address = moved).is_some());
        compiled::sweep(self.world, full, is_live);
        if full {
            let dead = unload::unlink_dead();
            let slots: FxHashSet<_> =
                dead.iter().flat_map(|it| it.contents.lock().roots.clone()).map(AtomicUsize::as_ptr).collect();
            YOUNG_DOMAIN_ROOTS.lock().retain(|slot| !slots.contains(&slot.as_ptr()));
            self.dead.extend(dead);
            end_marking();
        }
    }

    fn pending_references(&mut self, first: usize, last: usize) {
        // SAFETY: the collector hands over such a chain.
        unsafe { references::prepend(first, last) };
    }
}
