//! The Java heap and its collectors.
#![allow(dead_code)]

mod barrier;
mod object;
mod report;
mod runtime;

pub use barrier::{copy_references, dirty_cards, load_reference, store_reference};
pub use object::object_size;
pub use report::{HeapConfig, HeapError, PoolUsage, Report, Request, Total, Totals, Usage};
pub use runtime::{Phase, RootVisitor, Runtime};
use std::ops::Range;

pub enum Heap {}

impl Heap {
    pub fn new(_config: HeapConfig) -> Result<Heap, HeapError> { Err(HeapError::Reserve(std::io::ErrorKind::Unsupported.into())) }
    pub fn allocate_buffer(&self, _min: usize, _wanted: usize) -> Option<Range<usize>> { match *self {} }
    pub fn is_large(&self, _size: usize) -> bool { match *self {} }
    pub fn allocate_old(&self, _size: usize) -> Option<usize> { match *self {} }
    pub fn is_young(&self, _address: usize) -> bool { match *self {} }
    pub fn usage(&self) -> Usage { match *self {} }
    pub fn max_capacity(&self) -> usize { match *self {} }
    pub fn totals(&self) -> Totals { match *self {} }
    /// # Safety
    /// All threads are stopped and have given up their buffers.
    pub unsafe fn collect(&self, _runtime: &mut impl Runtime, _request: Request) -> Report { match *self {} }
}
