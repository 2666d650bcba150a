//! Links in the generated handlers and finds their addresses.

use crate::format::handler::Handler;

std::arch::global_asm!(include_str!(concat!(env!("OUT_DIR"), "/handlers.s")), options(raw));

unsafe extern "C" {
    /// Each handler's distance from this table, or zero for a combination that means nothing.
    safe static tubruk_handlers: [i32; Handler::COUNT];
}

impl Handler {
    #[inline(always)]
    pub fn address(self) -> usize {
        let distance = tubruk_handlers[self.index()];
        debug_assert_ne!(distance, 0, "{self:?} has no code");
        (tubruk_handlers.as_ptr() as usize).wrapping_add_signed(distance as isize)
    }

    /// The handler at `address`. It searches them all.
    #[cfg(test)]
    pub fn at(address: usize) -> Option<Handler> {
        Handler::all().into_iter().find(|handler| tubruk_handlers[handler.index()] != 0 && handler.address() == address)
    }
}
