//! The least that a VM does: it allocates from a buffer, collects when it must, and has a list of roots.

use crate::classes::{self, Class};
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};
use tubruk_abi::object::{ARRAY_LENGTH, CLASS, mirror};
use tubruk_heap::{Collector, Heap, HeapConfig, Pause, PauseKind, Phase, Report, Request, RootVisitor, Runtime};

pub const YOUNG: Request = Request { full: false, clear_soft: false, concurrent: false, background: false, needed: 0 };
pub const FULL: Request = Request { full: true, ..YOUNG };
pub const CONCURRENT: Request = Request { concurrent: true, ..YOUNG };
pub const BACKGROUND: Request = Request { background: true, ..YOUNG };

pub fn read(address: usize) -> u32 {
    // SAFETY: the tests pass addresses in the heap.
    unsafe { (address as *const u32).read() }
}

pub fn write(address: usize, value: u32) {
    // SAFETY: as `read`.
    unsafe { (address as *mut u32).write(value) }
}

pub fn load(slot: usize) -> usize {
    // SAFETY: the tests pass slots of live objects.
    unsafe { tubruk_heap::load_reference(slot) }
}

pub fn store(slot: usize, value: usize) {
    // SAFETY: as `load`.
    unsafe { tubruk_heap::store_reference(slot, value) }
}

/// With two workers, whatever the machine.
pub fn config(collector: Collector, max: usize) -> HeapConfig {
    HeapConfig { collector: Some(collector), parallel_threads: Some(2), ..HeapConfig::new(max) }
}

/// The default collector, and then each by name.
pub fn configs(max: usize) -> impl Iterator<Item = HeapConfig> {
    [HeapConfig::new(max)].into_iter().chain(Collector::ALL.map(|collector| config(collector, max)))
}

pub fn kinds(report: &Report) -> Vec<PauseKind> {
    report.pauses.iter().map(|pause| pause.kind).collect()
}

#[derive(Default)]
pub struct Roots(pub Vec<usize>);

impl Runtime for Roots {
    fn roots(&mut self, _: Phase, visitor: &mut impl RootVisitor) {
        self.0.iter_mut().for_each(|root| visitor.visit(root));
    }
    fn reached_class(&mut self, _: u32, _: &mut impl RootVisitor) {}
    fn reached_loader(&mut self, _: usize, _: &mut impl RootVisitor) {}
    fn weak_roots(&mut self, _: bool, _: &mut impl FnMut(usize) -> Option<usize>) {}
    fn pending_references(&mut self, _: usize, _: usize) {}
}

pub struct Mutator<R = Roots> {
    pub heap: Heap,
    pub roots: R,
    /// Every pause so far.
    pub pauses: Vec<Pause>,
    buffer: Range<usize>,
    /// Dropped after the heap: a process has room for one.
    _turn: MutexGuard<'static, ()>,
}

impl<R: Runtime + Default> Mutator<R> {
    pub fn new(config: HeapConfig) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        classes::define(config.wide);
        Self { heap: Heap::new(config).unwrap(), roots: R::default(), pauses: vec![], buffer: 0..0, _turn }
    }

    pub fn collect(&mut self, request: Request) -> Report {
        self.buffer = 0..0;
        // SAFETY: there is one thread, and its buffer is gone.
        let report = unsafe { self.heap.collect(&mut self.roots, request) };
        for Pause { after, .. } in &report.pauses {
            assert!(after.used() <= after.committed(), "{report:?}");
        }
        let usage = self.heap.usage();
        assert!(usage.committed() <= self.heap.max_capacity() || usage.eden.committed == 0, "{report:?}");
        self.pauses.extend(report.pauses.clone());
        report
    }

    pub fn count(&self, test: impl Fn(&Pause) -> bool) -> usize {
        self.pauses.iter().filter(|pause| test(pause)).count()
    }

    /// Does the background thread's work until there is none.
    pub fn finish_cycle(&mut self) {
        while self.heap.step() || !self.collect(BACKGROUND).pauses.is_empty() {}
    }

    pub fn allocate_without_collecting(&mut self, class: Class, length: usize) -> Option<usize> {
        let size = class.size(length);
        let address = if self.heap.is_large(size) {
            self.heap.allocate_old(size)?
        } else {
            if self.buffer.len() < size {
                self.buffer = self.heap.allocate_buffer(size, 32 * crate::KB)?;
            }
            self.buffer.start += size;
            self.buffer.start - size
        };
        write(address + CLASS, class.word());
        match class {
            Class::Bytes | Class::Longs | Class::Objects => write(address + ARRAY_LENGTH, length as u32),
            Class::Mirror => {
                write(address + mirror::SIZE, size as u32);
                write(address + mirror::STATIC_REFERENCES, length as u32);
                write(address + mirror::CLASS, Class::Unloadable.word());
            }
            _ => {}
        }
        Some(address)
    }

    /// `None` stands for `OutOfMemoryError`.
    pub fn allocate(&mut self, class: Class, length: usize) -> Option<usize> {
        self.allocate_without_collecting(class, length).or_else(|| {
            let report = self.collect(Request { needed: class.size(length), ..Request::default() });
            report
                .exhausted
                .is_none()
                .then(|| self.allocate_without_collecting(class, length).expect("room was promised"))
        })
    }
}
