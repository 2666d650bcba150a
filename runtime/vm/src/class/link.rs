//! Linking (JVMS 5.4): verification and preparation. Threads may race to do it, as each step can be repeated.

use std::sync::atomic::Ordering;

use super::{Class, ClassRef, MethodRef, State, hierarchy};
use crate::loader::constraints;
use crate::replay::{self, Event};
use crate::{Result, Thread, compiled, errors, exec, loader};

impl Class {
    #[inline]
    pub fn link(&'static self, thread: &mut Thread) -> Result<()> {
        if self.is_linked() { Ok(()) } else { thread.scope(|thread| self.link_now(thread)) }
    }

    fn link_now(&'static self, thread: &mut Thread) -> Result<()> {
        exec::check_stack(thread)?;
        if thread.is_replaying.get() {
            return self.link_early(thread);
        } else if !self.is_admitted(thread)? {
            return errors::NO_CLASS_DEF.throw(thread, self.name());
        }
        thread.keep(self);
        self.link_supertypes(thread)?;
        if !self.confirm_early_link(thread)? {
            self.verify_and_prepare(thread)?;
        }
        hierarchy::add(self);
        compiled::class_linked(thread, self);
        self.state.fetch_max(State::Linked as u8, Ordering::AcqRel);
        replay::note(Event::Linked(self));
        Ok(())
    }

    /// The part of linking that no program and no compiled code can notice.
    fn link_early(&'static self, thread: &mut Thread) -> Result<()> {
        if self.linked_early.get().is_none() {
            self.link_supertypes(thread)?;
            let mut used = self.verify_and_prepare(thread)?;
            used.retain(|class| class.is_latent());
            self.linked_early.get_or_init(|| if used.is_empty() { &[] } else { self.domain.store_all(used) });
        }
        Ok(())
    }

    /// Loads what the verifier would have loaded by now.
    fn confirm_early_link(&self, thread: &mut Thread) -> Result<bool> {
        let Some(&used) = self.linked_early.get() else { return Ok(false) };
        for class in used {
            if !class.is_admitted(thread)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Asks the loader of a latent class for it. False if the name has come to mean another class.
    fn is_admitted(&'static self, thread: &mut Thread) -> Result<bool> {
        Ok(self.admit_directly(thread) || self.loader.load(thread, self.name())? == self)
    }

    fn link_supertypes(&self, thread: &mut Thread) -> Result<()> {
        self.superclass.iter().chain(self.interfaces).try_for_each(|supertype| supertype.link(thread))
    }

    /// Returns the classes that the verifier has loaded.
    fn verify_and_prepare(&'static self, thread: &mut Thread) -> Result<Vec<ClassRef>> {
        let loaded = loader::verify(thread, self)?;
        if self.is_instantiable() {
            self.fill_interface_tables();
        }
        if !self.is_interface() && !self.loader.is_boot() {
            self.constrain_overrides(thread)?;
        }
        Ok(loaded)
    }

    /// A method and its override must agree on the classes that their descriptor names.
    fn constrain_overrides(&'static self, thread: &mut Thread) -> Result<()> {
        let inherited = self.superclass.iter().flat_map(|class| class.virtual_methods()).zip(self.virtual_methods());
        let declared = self.all_interfaces().flat_map(Class::interface_methods);
        let implemented = declared.filter_map(|method| Some((method, self.dispatch(method)?)));
        let differ = |(one, other): &(MethodRef, MethodRef)| one.holder().loader != other.holder().loader;
        for (overridden, selected) in inherited.chain(implemented).filter(differ) {
            let (one, other) = (selected.holder(), overridden.holder());
            if let Err(name) = constraints::add_for(selected.descriptor(), one.loader, other.loader) {
                let message = format!(
                    "loader constraint violation for class {self}: when selecting overriding method '{selected}' the \
                     class loader {} of the selected method's type {one} and the class loader {} for its super type \
                     {other} have different Class objects for the type {} used in the signature ({})",
                    one.loader.describe(thread),
                    other.loader.describe(thread),
                    name.dotted(),
                    errors::locate_both(thread, one, other),
                );
                return errors::LINKAGE.throw(thread, message);
            }
        }
        Ok(())
    }
}
