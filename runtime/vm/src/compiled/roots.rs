//! Compiled code in a collection. It holds objects and classes weakly, unless it has a frame or the collection is young.

use rustc_hash::FxHashMap;
use tubruk_code::Code;
use tubruk_heap::Phase;

use super::Cause;
use super::registry::REGISTRY;
use crate::thread::safepoint::World;
use crate::{Class, ClassRef, Method, vm};

/// A young collection searches the stacks only for the sake of this much discarded code.
const WORTH_FREEING: usize = 64;

pub(super) fn with_frames(world: &World) -> FxHashMap<u32, &'static Code> {
    world.threads().flat_map(crate::exec::compiled_code).map(|code| (code.id(), code)).collect()
}

fn named_classes(code: &Code) -> impl Iterator<Item = ClassRef> {
    // SAFETY: code is freed before the classes and methods that it names.
    let classes = code.classes().iter().map(|&word| unsafe { Class::from_word(word) });
    // SAFETY: as above.
    classes.chain(code.methods().iter().map(|&word| unsafe { Method::from_word(word) }.holder()))
}

pub(crate) fn visit_roots(world: &World, phase: Phase, visit: &mut impl FnMut(*mut usize)) {
    let registry = &mut *REGISTRY.lock();
    match phase {
        Phase::Young => registry.young.retain(|id| {
            let code = &registry.entries[id].code;
            code.visit_objects(|object| visit(object));
            code.objects().any(|object| vm().heap.is_young(object))
        }),
        Phase::Mark => {
            for code in with_frames(world).into_values() {
                let unloadable = named_classes(code).filter(|class| class.domain.is_unloadable);
                for mut object in code.objects().chain(unloadable.map(|class| class.mirror().address())) {
                    visit(&raw mut object);
                }
            }
        }
        Phase::Mixed | Phase::Update => {
            registry.entries.values().for_each(|entry| entry.code.visit_objects(|object| visit(object)));
            registry.young = registry.entries.keys().copied().collect();
        }
    }
}

/// Discards the code that names a dead object or class, and frees what is discarded and has no frames.
pub(crate) fn sweep(world: &World, full: bool, is_live: &mut impl FnMut(usize) -> Option<usize>) {
    let mut registry = REGISTRY.lock();
    if full {
        let mut is_dead = |code: &Code| {
            code.objects().any(|object| is_live(object).is_none())
                || named_classes(code).any(|class| class.domain.is_dead())
        };
        let dead: Vec<u32> =
            registry.entries.iter().filter(|(_, entry)| is_dead(&entry.code)).map(|(&id, _)| id).collect();
        dead.into_iter().for_each(|id| registry.discard(id, Cause::Collected));
        if let Some(compiler) = vm().compiler.get() {
            compiler.forget_unloaded();
        }
    }
    if registry.discarded.len() >= if full { 1 } else { WORTH_FREEING } {
        let running = with_frames(world);
        registry.free_unless(|id| running.contains_key(&id));
    }
}
