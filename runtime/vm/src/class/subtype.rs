//! The tables behind subtype tests, and the tests as the runtime makes them.

use std::mem::offset_of;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use tubruk_abi::ClassHead;
use tubruk_abi::class::{DISPLAY_SIZE, InterfaceEntry, SubtypeTest};

use crate::loader::Domain;
use crate::{Class, ClassRef, Method};

/// An [`InterfaceEntry`] whose methods are filled in when the class is linked.
#[derive(Default)]
#[repr(C)]
pub(super) struct Entry {
    interface: AtomicU32,
    pub methods: AtomicU32,
}

const ENTRY_SIZE: u32 = size_of::<InterfaceEntry>() as u32;
const _: () = assert!(size_of::<Entry>() == size_of::<InterfaceEntry>());

static NEXT_INTERFACE_HASH: AtomicU32 = AtomicU32::new(0);

/// Sets up a new class's display. `parent` is the nearest supertype that is not an interface or an array of them.
pub(super) fn set_display(head: &mut ClassHead, parent: Option<&Class>, wanted: SubtypeTest) {
    head.display = parent.map_or([0; DISPLAY_SIZE], |parent| parent.head.display);
    head.display_offset = offset_of!(ClassHead, word) as u32;
    head.subtype_test = wanted;
    if wanted == SubtypeTest::Display {
        match head.display.iter().position(|&word| word == 0) {
            Some(depth) => {
                head.display[depth] = head.word;
                head.display_offset = (offset_of!(ClassHead, display) + depth * size_of::<u32>()) as u32;
            }
            None => head.subtype_test = SubtypeTest::Search,
        }
    }
}

/// Gives a new class its interface table. `inherited` lists its superinterfaces, each once.
pub(super) fn set_interfaces(head: &mut ClassHead, domain: &Domain, inherited: &[ClassRef]) {
    let is_interface = head.subtype_test == SubtypeTest::Interface;
    if is_interface {
        // Related interfaces tend to load together, so consecutive numbers rarely collide.
        head.interface_hash = NEXT_INTERFACE_HASH.fetch_add(ENTRY_SIZE, Relaxed);
    }
    let members = inherited.iter().map(|it| (it.word(), it.head.interface_hash));
    let members = members.chain(is_interface.then_some((head.word, head.interface_hash)));
    let size = (members.clone().count() * 2).next_power_of_two();
    let table = domain.store_all((0..size).map(|_| Entry::default()));
    for (word, hash) in members {
        let free = probe(table, hash).find(|entry| entry.interface.load(Relaxed) == 0);
        free.expect("the table is half empty").interface.store(word, Relaxed);
    }
    head.interfaces = table.as_ptr() as usize as u32;
    head.interface_mask = (size as u32 - 1) * ENTRY_SIZE;
}

#[inline]
fn probe(table: &[Entry], hash: u32) -> impl Iterator<Item = &Entry> {
    ((hash / ENTRY_SIZE) as usize..).map(|index| &table[index & (table.len() - 1)])
}

impl Class {
    #[inline]
    fn interface_table(&self) -> &[Entry] {
        let size = (self.head.interface_mask / ENTRY_SIZE + 1) as usize;
        // SAFETY: `set_interfaces` stored this table in the class's domain.
        unsafe { std::slice::from_raw_parts(self.head.interfaces as usize as *const Entry, size) }
    }

    #[inline]
    pub(super) fn interface_entry(&self, interface: &Class) -> Option<&Entry> {
        probe(self.interface_table(), interface.head.interface_hash)
            .take_while(|entry| entry.interface.load(Relaxed) != 0)
            .find(|entry| entry.interface.load(Relaxed) == interface.word())
    }

    /// Every interface that this class implements, or that this interface is or extends, in no useful order.
    pub fn all_interfaces(&self) -> impl Iterator<Item = ClassRef> + Clone {
        self.interface_table().iter().filter_map(|entry| self.related(entry.interface.load(Relaxed)))
    }

    #[inline]
    pub fn is_subtype_of(&self, target: &Class) -> bool {
        self.displays(target) || target.head.subtype_test != SubtypeTest::Display && self.search_supertypes(target)
    }

    /// The quick part of a subtype test, which misses interfaces and deep classes.
    #[inline]
    pub fn displays(&self, target: &Class) -> bool {
        // SAFETY: a display offset lies within every class head.
        let word = unsafe { *((self.word() + target.head.display_offset) as usize as *const u32) };
        word == target.word()
    }

    fn search_supertypes(&self, target: &Class) -> bool {
        match (self.element(), target.element()) {
            _ if target.is_interface() => self.interface_entry(target).is_some(),
            (Some(element), Some(wanted)) => element.is_subtype_of(wanted),
            _ => self.lineage().iter().rev().nth(target.lineage().len() - 1) == Some(&target.word()),
        }
    }

    fn lineage(&self) -> &[u32] {
        let superclasses = || self.superclass.into_iter().flat_map(Class::ancestry).map(Class::word);
        self.lineage.get_or_init(|| std::iter::once(self.word()).chain(superclasses()).collect())
    }

    /// Drops the answers to the questions of unloaded methods, whose addresses may be used again.
    pub(crate) fn forget_answers(&self) {
        for entry in &self.head.answers {
            let question = entry.load(Relaxed) as u32;
            // SAFETY: a method is freed only after this.
            if question != 0 && unsafe { Method::from_word(question) }.holder().domain.is_dead() {
                entry.store(0, Relaxed);
            }
        }
    }
}
