//! An installed method: binding its symbols, finding its sites, following moved objects and invalidating it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use crate::cache::{Block, CacheError, cache};
use crate::{Image, Metadata, Relocation, RelocationKind, SavedRegister, Site, SiteKind, Target, arch};

/// The addresses that an image's indexes stand for.
#[derive(Clone, Debug, Default)]
pub struct Symbols<'a> {
    pub classes: Vec<u32>,
    /// The first is the compiled method.
    pub methods: Vec<u32>,
    pub objects: Vec<usize>,
    pub routines: &'a [usize],
    pub counters: Arc<[AtomicU32]>,
}

/// A method in the code cache. Dropping it frees its space, so its owner keeps it while any frame runs it.
pub struct Code {
    id: u32,
    block: Block,
    size: u32,
    pub(crate) metadata: Metadata,
    classes: Box<[u32]>,
    methods: Box<[u32]>,
    objects: Box<[AtomicUsize]>,
    /// Where the code holds an object's address, and which object's.
    object_uses: Box<[(u32, u16)]>,
    patched: AtomicBool,
    /// For the VM: a weak root for the object that stands for this code's frames in the heap.
    pub keeper: AtomicUsize,
    /// The code writes to these.
    _counters: Arc<[AtomicU32]>,
}

impl Code {
    /// No collection may happen between reading the objects' addresses and making the result a root.
    pub fn install(id: u32, image: Image, symbols: Symbols) -> Result<Arc<Code>, CacheError> {
        let Image { mut bytes, relocations, metadata } = image;
        let cache = cache()?;
        let block = cache.allocate(bytes.len() + arch::PATCH_SIZE)?;
        let mut object_uses = Vec::new();
        for relocation in relocations {
            let target = match relocation.target {
                Target::Class(index) => symbols.classes[usize::from(index)] as usize,
                Target::Method(index) => symbols.methods[usize::from(index)] as usize,
                Target::Routine(index) => symbols.routines[usize::from(index)],
                Target::PreservingCall => cache.preserving_call,
                Target::Counters => symbols.counters.as_ptr() as usize,
                Target::Object(index) => {
                    object_uses.push((relocation.offset, index));
                    symbols.objects[usize::from(index)]
                }
            };
            relocate(&mut bytes, block.start(), relocation, target);
        }
        block.write(0, &bytes);
        arch::synchronize_processors();
        let code = Arc::new(Code {
            id,
            block,
            size: bytes.len() as u32,
            metadata,
            classes: symbols.classes.into(),
            methods: symbols.methods.into(),
            objects: symbols.objects.into_iter().map(AtomicUsize::new).collect(),
            object_uses: object_uses.into(),
            patched: AtomicBool::new(false),
            keeper: AtomicUsize::new(0),
            _counters: symbols.counters,
        });
        code.block.set_owner(Arc::as_ptr(&code));
        Ok(code)
    }

    /// The compiled method that contains `address`.
    ///
    /// # Safety
    /// That method must not be dropped during `'a`. It is not while a frame of it is on a stack.
    #[inline]
    pub unsafe fn at<'a>(address: usize) -> Option<&'a Code> {
        // SAFETY: the table holds the address of a live `Code`, or null.
        unsafe { Block::owner_at(address).as_ref() }
    }

    /// The number of the compilation.
    pub fn id(&self) -> u32 {
        self.id
    }

    #[inline]
    pub fn entry(&self) -> usize {
        self.block.start()
    }

    /// In bytes of machine code.
    pub fn size(&self) -> usize {
        self.size as usize
    }

    /// The address of the compiled method.
    pub fn method(&self) -> u32 {
        self.methods[0]
    }

    /// The loop header at which on-stack replacement enters this code.
    pub fn loop_entry(&self) -> Option<u32> {
        self.metadata.loop_entry
    }

    pub fn tier(&self) -> u8 {
        self.metadata.tier
    }

    pub fn loops_over_dispatch(&self) -> bool {
        self.metadata.loops_over_dispatch
    }

    pub fn saved_registers(&self) -> &[SavedRegister] {
        &self.metadata.saved_registers
    }

    /// The class words in the code.
    pub fn classes(&self) -> &[u32] {
        &self.classes
    }

    /// The addresses of the methods that the code calls or has inlined.
    #[inline]
    pub fn methods(&self) -> &[u32] {
        &self.methods
    }

    pub(crate) fn object(&self, index: u16) -> usize {
        self.objects[usize::from(index)].load(Relaxed)
    }

    /// The addresses of the objects in the code and its frame states.
    pub fn objects(&self) -> impl Iterator<Item = usize> {
        self.objects.iter().map(|object| object.load(Relaxed))
    }

    /// Shows each object to the collector, and rewrites the code for those that it moves. All threads are stopped.
    pub fn visit_objects(&self, mut visit: impl FnMut(&mut usize)) {
        let mut moved = false;
        for object in &self.objects {
            let mut address = object.load(Relaxed);
            visit(&mut address);
            moved |= address != object.load(Relaxed);
            object.store(address, Relaxed);
        }
        // Patched code never runs again, and a patch may lie over an address.
        if moved && !self.is_patched() {
            for &(offset, index) in &self.object_uses {
                self.block.write(offset as usize, &self.object(index).to_le_bytes());
            }
        }
    }

    /// The site of a frame with this return address, which may be that of the call that patching put there.
    #[inline]
    pub fn site(&self, return_address: usize) -> Option<Site<'_>> {
        self.site_at(return_address).or_else(|| self.patched_site(return_address))
    }

    /// The site whose frame called the `deoptimize` stub.
    pub fn deoptimizing_site(&self, return_address: usize) -> Option<Site<'_>> {
        let trap = self.site_at(return_address).filter(|site| site.trap().is_some());
        trap.or_else(|| self.patched_site(return_address))
    }

    fn patched_site(&self, return_address: usize) -> Option<Site<'_>> {
        self.site_at(return_address - arch::PATCH_SIZE).filter(|_| self.is_patched())
    }

    #[inline]
    pub(crate) fn site_at(&self, return_address: usize) -> Option<Site<'_>> {
        let offset = return_address.wrapping_sub(self.entry());
        let index = self.metadata.sites.binary_search_by_key(&offset, |site| site.return_offset as usize).ok()?;
        Some(Site { code: self, record: &self.metadata.sites[index] })
    }

    pub fn is_patched(&self) -> bool {
        self.patched.load(Relaxed)
    }

    /// Makes every frame of this code deoptimise when it is returned to. All threads are stopped, and nothing leads to
    /// the entry any more.
    pub fn patch_return_sites(&self) {
        self.patched.store(true, Relaxed);
        for site in &self.metadata.sites {
            if matches!(site.kind, SiteKind::Call | SiteKind::PreservingCall) {
                let offset = site.return_offset as usize;
                self.block.write(offset, &arch::deoptimizing_call(self.entry() + offset, self.block.cache.deoptimize));
            }
        }
        arch::synchronize_processors();
    }
}

fn relocate(bytes: &mut [u8], start: usize, relocation: Relocation, target: usize) {
    let target = target as i64 + relocation.addend;
    let here = (start + relocation.offset as usize) as i64;
    let place = &mut bytes[relocation.offset as usize..];
    let field = match relocation.kind {
        RelocationKind::Absolute => return place[..8].copy_from_slice(&target.to_le_bytes()),
        RelocationKind::Relative => return place[..4].copy_from_slice(&((target - here) as i32).to_le_bytes()),
        RelocationKind::Branch26 => ((target - here) >> 2) & 0x3ff_ffff,
        RelocationKind::Low12 => (target & 0xfff) << 10,
        RelocationKind::Page21 => {
            let pages = (target >> 12) - (here >> 12);
            (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5
        }
    };
    for (byte, bits) in place.iter_mut().zip((field as u32).to_le_bytes()) {
        *byte |= bits;
    }
}
