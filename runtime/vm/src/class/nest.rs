//! Nests (JVMS 5.4.4).

use crate::{Class, ClassRef, Result, Thread, known, resolve};

impl Class {
    /// A class whose claim cannot be confirmed is its own host. Only a `VirtualMachineError` is thrown.
    pub fn nest_host(&'static self, thread: &mut Thread) -> Result<ClassRef> {
        if let Some(host) = self.nest_host.get().filter(|host| !host.is_latent() || thread.is_replaying.get()) {
            return Ok(host);
        }
        let claimed = self.try_file().and_then(|file| file.nest_host()).filter(|_| !self.is_hidden);
        let host = match claimed.map(|index| resolve::class(thread, self, index)) {
            Some(Ok(host)) if host.shares_package_with(self) && host.lists_nest_member(self) => host,
            Some(Err(thrown)) => {
                let exception = thread.catch(thrown);
                if exception.is_instance_of(known::VIRTUAL_MACHINE_ERROR.loaded()) {
                    return Err(thread.throw(exception));
                }
                self
            }
            _ => self,
        };
        Ok(Some(*self.nest_host.get_or_init(|| host)).filter(|first| !first.is_latent()).unwrap_or(host))
    }

    fn lists_nest_member(&self, member: &Class) -> bool {
        self.try_file().is_some_and(|file| file.nest_members().any(|index| file.class_name(index) == member.name()))
    }

    pub(crate) fn join_nest(&self, host: ClassRef) {
        self.domain.keep(host.domain);
        self.nest_host.get_or_init(|| host);
    }

    pub fn is_nestmate_of(&'static self, thread: &mut Thread, other: ClassRef) -> Result<bool> {
        Ok(self == other || self.nest_host(thread)? == other.nest_host(thread)?)
    }
}
