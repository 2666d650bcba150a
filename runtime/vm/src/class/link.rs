//! Linking (JVMS 5.4): verification and preparation. Threads may race to do it, as each step can be repeated.

use std::sync::atomic::Ordering;

use super::{Class, MethodRef, State, hierarchy};
use crate::loader::constraints;
use crate::{Result, Thread, compiled, errors, exec, loader};

impl Class {
    #[inline]
    pub fn link(&'static self, thread: &mut Thread) -> Result<()> {
        if self.is_linked() { Ok(()) } else { thread.scope(|thread| self.link_now(thread)) }
    }

    fn link_now(&'static self, thread: &mut Thread) -> Result<()> {
        exec::check_stack(thread)?;
        thread.keep(self);
        self.superclass.iter().chain(self.interfaces).try_for_each(|supertype| supertype.link(thread))?;
        loader::verify(thread, self)?;
        if self.is_instantiable() {
            self.fill_interface_tables();
        }
        if !self.is_interface() && !self.loader.is_boot() {
            self.constrain_overrides(thread)?;
        }
        hierarchy::add(self);
        compiled::class_linked(thread, self);
        self.state.fetch_max(State::Linked as u8, Ordering::AcqRel);
        Ok(())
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
