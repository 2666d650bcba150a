//! The code cache, and what the runtime knows about compiled frames.
//!
//! The compiler makes an [`Image`]: machine code, relocations and [`Metadata`], with no address in it.
//! [`Code::install`] binds its symbols and copies it into the cache, and [`Code::at`] finds it again from a return
//! address. A [`Site`] then tells where the frame's references are and how to rebuild it for the interpreter.

mod arch;
mod cache;
mod code;
mod image;
mod site;
mod traps;

pub use cache::{CacheError, Routine, Usage, has_room, set_capacity, usage};
pub use code::{Code, Symbols};
pub use image::{
    FieldRecord, FrameRecord, Image, Metadata, Relocation, RelocationKind, Resume, SavedRegister, SiteKind, SiteRecord,
    SlotRecord, Source, Target, Trap, VirtualRecord,
};
pub use site::{Frame, Site, SlotValue, VirtualObject};
pub use traps::{AccessFaults, handle_access_faults};
