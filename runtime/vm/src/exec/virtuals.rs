//! Making the objects that compiled code had no need to allocate, when its frame is deoptimised.
//!
//! The program cannot be told that one of them does not exist, so a full heap goes a little past its limit for them.

use std::sync::atomic::{Ordering, fence};

use tubruk_code::{Site, SlotValue};

use crate::gc::Place;
use crate::object::allocate;
use crate::{Class, Handle, Result, Thread};

/// The objects of one frame.
pub(super) struct Virtuals<'c> {
    site: Site<'c>,
    frame_pointer: usize,
    /// By their identities, with `None` for one that turned out to be null.
    made: Vec<(u32, Option<Handle>)>,
}

impl<'c> Virtuals<'c> {
    /// # Safety
    /// The frame must stay suspended at the site.
    pub unsafe fn new(site: Site<'c>, frame_pointer: usize) -> Self {
        Virtuals { site, frame_pointer, made: Vec::new() }
    }

    /// An exception that was pending stays so, unless even that margin is not enough. Some objects are then missing.
    pub fn make_all(&mut self, thread: &mut Thread) -> Result<()> {
        let pending = thread.exception().map(|exception| thread.local(exception));
        if let Err(thrown) = self.make_slots(thread) {
            thread.catch(thrown);
            let usual = thread.shortage.replace(Some(Place::Margin));
            let made = self.make_slots(thread);
            thread.shortage.set(usual);
            made?;
            pending.map(|exception| thread.throw(exception));
        }
        // The constructors' fences went with the allocations, and the frame may publish these objects next.
        fence(Ordering::Release);
        Ok(())
    }

    fn make_slots(&mut self, thread: &mut Thread) -> Result<()> {
        let (site, frame_pointer) = (self.site, self.frame_pointer);
        // SAFETY: the frame is suspended at the site.
        site.frames().flat_map(|frame| unsafe { frame.slots(frame_pointer) }).try_for_each(|(_, value)| {
            let finished = self.made.len();
            self.make(thread, value).inspect_err(|_| self.made.truncate(finished))
        })
    }

    /// An object is known before its fields are filled, as they may lead back to it.
    fn make(&mut self, thread: &mut Thread, value: SlotValue) -> Result<()> {
        let SlotValue::Virtual(number) = value else { return Ok(()) };
        // SAFETY: the frame is suspended at the site.
        let described = unsafe { self.site.virtual_object(number, self.frame_pointer) };
        if self.bits(value).is_some() {
            return Ok(());
        }
        // SAFETY: code that has a frame keeps its classes loaded, and the cache is one of its objects.
        let (class, cache) = unsafe { (Class::from_word(described.class), thread.adopt(described.cache)) };
        let (object, is_new) = match (cache, described.length) {
            _ if described.is_null => (None, false),
            (Some(cache), _) if described.cache_index < cache.length() => {
                (cache.element(thread, described.cache_index), false)
            }
            (_, Some(length)) => (Some(allocate::array(thread, class, length as usize)?), true),
            (_, None) => (Some(allocate::instance(thread, class)?), true),
        };
        self.made.push((described.identity, object));
        // SAFETY: the frame is suspended at the site.
        for (field, value) in unsafe { self.site.virtual_fields(number, self.frame_pointer) } {
            self.make(thread, value)?;
            let Some(object) = object.filter(|_| is_new) else { continue };
            let (offset, bits) = (usize::from(field.offset), self.bits(value).expect("the field's object is made"));
            // SAFETY: the compiler took the field from the object's class.
            unsafe {
                match (value, field.size) {
                    (SlotValue::Bits(_), 1) => object.write(offset, bits as u8),
                    (SlotValue::Bits(_), 2) => object.write(offset, bits as u16),
                    (SlotValue::Bits(_), 4) => object.write(offset, bits as u32),
                    (SlotValue::Bits(_), _) => object.write(offset, bits),
                    _ => object.write_reference(offset, thread.adopt(bits as usize)),
                }
            }
        }
        Ok(())
    }

    /// `None` for an object for which there was no memory.
    pub fn bits(&self, value: SlotValue) -> Option<u64> {
        match value {
            SlotValue::Bits(bits) => Some(bits),
            SlotValue::Reference(address) => Some(address as u64),
            SlotValue::Virtual(number) => {
                // SAFETY: the frame is suspended at the site.
                let identity = unsafe { self.site.virtual_object(number, self.frame_pointer) }.identity;
                self.made.iter().find(|made| made.0 == identity).map(|made| Handle::address_of(made.1) as u64)
            }
        }
    }
}
