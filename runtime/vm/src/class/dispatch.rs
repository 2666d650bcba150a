//! Method selection, and the virtual and interface tables that store its results.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use hashbrown::HashTable;
use smallvec::SmallVec;
use tubruk_classfile::access;

use super::{Class, ClassRef, Method, MethodRef, Origin, Signature};

const SLOT_SIZE: usize = size_of::<u32>();

/// The outcome of selecting an implementation for an interface method.
#[derive(Clone, Copy, Debug)]
pub enum Selection {
    /// It may be abstract.
    Found(MethodRef),
    NotPublic(MethodRef),
    /// Two default methods, neither more specific.
    Conflict(MethodRef, MethodRef),
}

fn method_at(slot: &AtomicU32) -> MethodRef {
    // SAFETY: a table holds methods of its class and of that class's supertypes.
    unsafe { Method::from_word(slot.load(Relaxed)) }
}

fn vtable_offset(index: usize) -> u32 {
    (size_of::<Class>() + index * SLOT_SIZE) as u32
}

impl Class {
    pub(super) fn vtable(&self) -> &[AtomicU32] {
        let start = (self.word() + vtable_offset(0)) as usize as *const AtomicU32;
        // SAFETY: the table follows the class, in room that was reserved with it.
        unsafe { std::slice::from_raw_parts(start, self.vtable_length.load(Relaxed) as usize) }
    }

    pub(super) fn virtual_methods(&self) -> impl Iterator<Item = MethodRef> {
        self.vtable().iter().map(method_at)
    }

    /// Fails with the final method that the class overrides.
    pub(super) fn fill_vtable(&'static self, new_interfaces: &[ClassRef]) -> Result<(), MethodRef> {
        let mut table: Vec<MethodRef> = self.superclass.iter().flat_map(|class| class.virtual_methods()).collect();
        for (index, inherited) in table.iter_mut().enumerate() {
            let same = |&own: &u16| self.methods[usize::from(own)].has_signature_of(inherited);
            let own =
                self.method_indexes.find(inherited.table_hash(), same).map(|&own| &self.methods[usize::from(own)]);
            let is_visible = inherited.flags & (access::PUBLIC | access::PROTECTED) != 0;
            if let Some(own) = own.filter(|own| own.is_virtual())
                && (is_visible || self.shares_package_with(inherited.holder()))
            {
                if inherited.flags & access::FINAL != 0 {
                    return Err(inherited);
                } else if !self.is_interface() {
                    own.slot.store(vtable_offset(index), Relaxed);
                    *inherited = own;
                }
            }
        }
        if self.is_interface() {
            self.interface_methods().zip(0..).for_each(|(it, index)| it.slot.store(index * SLOT_SIZE as u32, Relaxed));
        } else {
            for own in self.methods.iter().filter(|own| own.slot() == 0 && !self.is_final() && own.is_virtual()) {
                own.slot.store(vtable_offset(table.len()), Relaxed);
                table.push(own);
            }
            if !new_interfaces.is_empty() {
                self.add_interface_methods(&mut table, new_interfaces);
            }
        }
        self.vtable_length.store(table.len() as u32, Relaxed);
        self.vtable().iter().zip(table).for_each(|(slot, method)| slot.store(method.word(), Relaxed));
        Ok(())
    }

    /// `invokevirtual` can name a method that only an interface declares, so each of those has a slot too.
    fn add_interface_methods(&'static self, table: &mut Vec<MethodRef>, new_interfaces: &[ClassRef]) {
        let hash = |method: &MethodRef| method.table_hash();
        let mut listed = HashTable::new();
        for method in table.iter().filter(|method| method.holder().is_interface()) {
            listed.insert_unique(hash(method), *method, hash);
        }
        for method in new_interfaces.iter().flat_map(|interface| interface.interface_methods()) {
            let is_listed = listed.find(hash(&method), |other| other.has_signature_of(method)).is_some();
            if !is_listed && self.find_virtual(method.signature()).is_none() {
                listed.insert_unique(hash(&method), method, hash);
                table.push(method);
            }
        }
        for method in table.iter_mut().filter(|method| method.holder().is_interface()) {
            *method = self.implementation_of(method);
        }
    }

    /// The methods that an interface's table has slots for.
    pub(super) fn interface_methods(&self) -> impl Iterator<Item = MethodRef> + use<> {
        self.methods.iter().filter(|method| method.is_virtual())
    }

    pub(super) fn fill_interface_tables(&'static self) {
        let model = self.ancestry().skip(1).find(|class| class.is_instantiable());
        let nearer = || self.ancestry().take_while(|&class| Some(class) != model);
        let is_redeclared = |method: MethodRef| nearer().any(|class| class.may_declare(method));
        for interface in self.all_interfaces() {
            let inherited = model.map_or(&[][..], |model| model.interface_slots(interface));
            let select = |(index, method): (usize, MethodRef)| match inherited.get(index).map(method_at) {
                // A class's method wins over whatever interfaces have been added since.
                Some(same)
                    if same.origin == Origin::Declared && !same.holder().is_interface() && !is_redeclared(method) =>
                {
                    same.word()
                }
                _ => self.implementation_of(method).word(),
            };
            let words: Vec<u32> = interface.interface_methods().enumerate().map(select).collect();
            let is_same =
                !inherited.is_empty() && inherited.iter().map(|slot| slot.load(Relaxed)).eq(words.iter().copied());
            let table =
                if is_same { inherited.as_ptr() as usize } else { self.domain.store_all(words).as_ptr() as usize };
            let entry = self.interface_entry(interface).expect("the class lists its interfaces");
            entry.methods.store(table as u32, Release);
        }
    }

    /// Empty unless the class has a filled table for the interface.
    fn interface_slots(&self, interface: &Class) -> &[AtomicU32] {
        let table = self.interface_entry(interface).map_or(0, |entry| entry.methods.load(Acquire)) as usize;
        // SAFETY: a filled table has a slot for each of its interface's virtual methods.
        let slots = || unsafe { std::slice::from_raw_parts(table as *const _, interface.interface_methods().count()) };
        if table == 0 { &[] } else { slots() }
    }

    /// False only if this class declares no method with that signature. It reads no names.
    fn may_declare(&self, method: &Method) -> bool {
        let hash = method.table_hash();
        self.method_indexes.find(hash, |&own| self.methods[usize::from(own)].table_hash() == hash).is_some()
    }

    fn implementation_of(&'static self, method: MethodRef) -> MethodRef {
        match self.select(method) {
            Selection::Found(selected) => selected,
            _ => self.domain.store_method(method.derive(Origin::Unselectable, method.head.argument_slots)),
        }
    }

    fn find_virtual(&'static self, signature: Signature) -> Option<MethodRef> {
        self.ancestry().filter_map(|class| class.find_method(signature)).find(|method| method.is_virtual())
    }

    /// Selects for a method of one of this class's interfaces (JVMS 5.4.6).
    pub fn select(&'static self, method: MethodRef) -> Selection {
        match self.find_virtual(method.signature()) {
            Some(found) if found.is_public() => Selection::Found(found),
            Some(found) => Selection::NotPublic(found),
            None => self.most_specific(method.signature()).unwrap_or(Selection::Found(method)),
        }
    }

    /// Looks among the maximally specific superinterface methods (JVMS 5.4.3.3), preferring one with code.
    pub(crate) fn most_specific(&self, signature: Signature) -> Option<Selection> {
        let declared = self.all_interfaces().filter_map(|interface| interface.find_method(signature));
        let mut all: SmallVec<[MethodRef; 8]> = declared.filter(|method| method.is_virtual()).collect();
        all.sort_unstable_by_key(|method| method.holder().head.interface_hash);
        let hides = |one: &Method, other: &Method| one != other && one.holder().is_subtype_of(other.holder());
        let mut specific = all.iter().copied().filter(|method| !all.iter().any(|other| hides(other, method)));
        let mut defaults = specific.clone().filter(|method| !method.is_abstract());
        match (defaults.next(), defaults.next()) {
            (Some(first), Some(second)) => Some(Selection::Conflict(first, second)),
            (only, _) => only.or_else(|| specific.next()).map(Selection::Found),
        }
    }

    /// The virtual table's slot for a method that only an interface of this class declares.
    pub(crate) fn slot_of_interface_method(&self, method: &Method) -> Option<u32> {
        let is_it = |listed: MethodRef| listed.has_signature_of(method) && listed.holder().is_interface();
        self.virtual_methods().position(is_it).map(vtable_offset)
    }

    /// The method in a slot of the virtual table.
    pub fn virtual_method(&self, slot: u32) -> MethodRef {
        method_at(&self.vtable()[(slot - vtable_offset(0)) as usize / SLOT_SIZE])
    }

    /// As [`Class::dispatch`], for a class that need not be linked yet.
    pub fn foresee_dispatch(&'static self, method: MethodRef) -> Option<MethodRef> {
        let may_have_table = self.is_instantiable() && self.is_subtype_of(method.holder());
        self.dispatch(method).or_else(|| match may_have_table.then(|| self.select(method))? {
            Selection::Found(selected) => Some(selected),
            _ => None,
        })
    }

    /// What a call of `method` runs for an instance of this class, which is linked. `None` if the class is no subtype
    /// of the method's, or is abstract and the method an interface's.
    pub fn dispatch(&self, method: MethodRef) -> Option<MethodRef> {
        let holder = method.holder();
        if !self.is_subtype_of(holder) {
            None
        } else if !method.is_overridable() {
            Some(method)
        } else if holder.is_interface() {
            let table = self.interface_entry(holder)?.methods.load(Relaxed);
            // SAFETY: a filled table has a slot for each of its interface's virtual methods.
            (table != 0).then(|| method_at(unsafe { &*((table + method.slot()) as usize as *const AtomicU32) }))
        } else {
            Some(self.virtual_method(method.slot()))
        }
    }
}
