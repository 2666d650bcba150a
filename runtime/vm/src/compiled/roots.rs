//! Compiled code in a collection. It holds objects and classes weakly, unless it has a frame or the collection is young.

use rustc_hash::{FxHashMap, FxHashSet};
use tubruk_code::Code;
use tubruk_heap::Phase;

use super::registry::{REGISTRY, Registry};
use super::{Cause, keepers};
use crate::thread::safepoint::World;
use crate::{Class, ClassRef, Method, vm};

/// A young collection searches the stacks only for the sake of this much discarded code.
const WORTH_FREEING: usize = 64;

/// The code that has frames, on a stack or in the heap.
pub(super) fn in_use(world: &World, registry: &Registry) -> FxHashSet<u32> {
    with_frames(world).into_keys().chain(registry.kept.iter().map(|code| code.id())).collect()
}

/// What must live for as long as the code has a frame.
pub(super) fn needed_objects(code: &Code) -> impl Iterator<Item = usize> {
    let unloadable = named_classes(code).filter(|class| class.domain.is_unloadable);
    code.objects().chain(unloadable.map(|class| class.mirror().address()))
}

fn with_frames(world: &World) -> FxHashMap<u32, &'static Code> {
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
            for mut object in with_frames(world).into_values().flat_map(needed_objects) {
                visit(&raw mut object);
            }
        }
        Phase::Mixed | Phase::Update => {
            registry.entries.values().for_each(|entry| entry.code.visit_objects(|object| visit(object)));
            registry.young = registry.entries.keys().copied().collect();
            if phase == Phase::Update {
                registry.kept.iter().for_each(|code| visit(code.keeper.as_ptr()));
            }
        }
    }
}

/// Discards the code that names a dead object or class, and frees what is discarded and has no frames.
pub(crate) fn sweep(world: &World, full: bool, is_live: &mut impl FnMut(usize) -> Option<usize>) {
    let mut registry = REGISTRY.lock();
    keepers::sweep(&mut registry, is_live);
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
        let running = in_use(world, &registry);
        registry.free_unless(|id| running.contains(&id));
    }
}
