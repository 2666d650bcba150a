//! What the library keeps in the VM's thread. Any call may return on another, so no access is merged or moved.

use super::Expansion;
use crate::build::Builder;
use crate::build::calls::Call;
use crate::{Access, Address, Storage};
use std::mem::offset_of;
use tubruk_abi::ThreadHead;

#[derive(Clone, Copy)]
pub enum Thread {
    /// Of the root at this offset.
    Get(usize),
    Set(usize),
    /// A notice for debugging agents, which this VM does not host.
    Nothing,
}

pub fn find(class: &[u8], name: &[u8]) -> Option<Thread> {
    Some(match (class, name) {
        (b"java/lang/Thread", b"currentThread") => Thread::Get(offset_of!(ThreadHead, java_thread)),
        (b"java/lang/Thread", b"setCurrentThread") => Thread::Set(offset_of!(ThreadHead, java_thread)),
        (b"java/lang/Thread", b"currentCarrierThread") => Thread::Get(offset_of!(ThreadHead, carrier)),
        (b"java/lang/Thread", b"scopedValueCache") => Thread::Get(offset_of!(ThreadHead, scoped_value_cache)),
        (b"java/lang/Thread", b"setScopedValueCache") => Thread::Set(offset_of!(ThreadHead, scoped_value_cache)),
        (b"java/lang/VirtualThread", _) if name.starts_with(b"notifyJvmti") => Thread::Nothing,
        _ => return None,
    })
}

impl<'a> Builder<'a, '_> {
    pub(super) fn expand_thread(&mut self, thread: Thread, call: &Call<'a>) -> Expansion {
        let root = |offset: usize| Access::unaliased(Address::Thread(offset as u32), Storage::Root);
        match (thread, call.arguments.last()) {
            (Thread::Get(offset), _) => {
                let value = self.load(root(offset), &[]);
                self.declare(value, self.frame.info.holder, call.result);
                return value.into();
            }
            (Thread::Set(offset), Some(&value)) => self.store(root(offset), &[], value),
            _ => {}
        }
        Expansion::Result(None)
    }
}
