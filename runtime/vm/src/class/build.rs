//! Puts a class together in its domain's memory.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicUsize};

use hashbrown::HashTable;
use rustc_hash::FxHashSet;
use tubruk_abi::class::{DISPLAY_SIZE, SubtypeTest};
use tubruk_abi::object::array_base;
use tubruk_abi::{ClassHead, Shape, ShapeKind};
use tubruk_classfile::{ClassFile, Kind, Mutf8, access};

use super::layout::{self, Allocator, Statics};
use super::{Class, ClassRef, Field, Method, MethodRef, State, subtype};
use crate::loader::module::Package;
use crate::loader::{Domain, Loader};
use crate::resolve::cache::ConstantCache;
use crate::{known, vm};

/// Whom a class belongs to.
#[derive(Clone, Copy)]
pub(crate) struct Owner {
    pub loader: &'static Loader,
    pub domain: &'static Domain,
    pub package: &'static Package,
}

impl Owner {
    fn of(class: &Class) -> Self {
        Self { loader: class.loader, domain: class.domain, package: class.package }
    }
}

pub(crate) struct Definition {
    pub file: ClassFile,
    /// A hidden class's may differ from its file's.
    pub name: Box<Mutf8>,
    pub superclass: Option<ClassRef>,
    pub interfaces: Vec<ClassRef>,
    pub is_hidden: bool,
    pub is_privileged: bool,
}

const BUILT_IN: u16 = access::ABSTRACT | access::FINAL;

/// Fails with the final method that the class would override.
pub(crate) fn from_file(owner: Owner, definition: Definition) -> Result<ClassRef, MethodRef> {
    let Definition { file, name, superclass, interfaces, is_hidden, is_privileged } = definition;
    let domain = owner.domain;
    let inherited = superinterfaces(superclass, &interfaces);
    let is_new = |interface: &&ClassRef| !superclass.is_some_and(|class| class.is_subtype_of(interface));
    let new_interfaces: Vec<ClassRef> = inherited.iter().filter(is_new).copied().collect();
    let own_slots = usize::from(file.method_count()) + new_interfaces.iter().map(|it| it.methods.len()).sum::<usize>();
    let mut class = unplaced(owner, superclass, if file.is_interface() { 0 } else { own_slots });
    let word = class.head.word;

    let layout = layout::lay_out(&file, superclass, owner.loader.is_boot());
    class.head.shape.instance_size = layout.allocator.end;
    class.head.shape.kind = layout.kind;
    class.head.shape.references = domain.store_all(layout.references);
    (class.layout, class.statics) = (layout.allocator, layout.statics);
    class.fields = domain.store_all(file.fields().zip(layout.offsets).map(|(it, offset)| Field::new(word, it, offset)));

    let methods: &'static [Method] = domain.store_all(file.methods().map(|it| Method::new(word, it)));
    let hash = |&index: &u16| methods[usize::from(index)].table_hash();
    class.method_indexes.reserve(methods.len(), hash);
    for index in 0..file.method_count() {
        class.method_indexes.insert_unique(hash(&index), index, hash);
    }
    class.methods = methods;
    class.head.has_finalizer = has_finalizer(&file, superclass);

    let test = if file.is_interface() { SubtypeTest::Interface } else { SubtypeTest::Display };
    subtype::set_display(&mut class.head, superclass, test);
    subtype::set_interfaces(&mut class.head, domain, &inherited);
    let suffix = if is_hidden { format!("+{word:#018x}") } else { String::new() };
    set_name(&mut class, &[name.as_bytes(), suffix.as_bytes()].concat());
    class.interfaces = domain.store_all(interfaces);
    (class.flags, class.is_hidden, class.is_privileged) = (file.flags(), is_hidden, is_privileged);
    class.file = Some(file);

    let class = place(class);
    class.fill_vtable(&new_interfaces).map(|()| class)
}

impl Class {
    /// For a class of the boot loader that has won the race to be defined.
    pub(crate) fn locate_kernel_fields(&self) {
        tubruk_kernels::locate_fields(self.name().as_bytes(), &self.head, |name, descriptor| {
            self.find_field(super::Signature::of(name, descriptor)).filter(|it| !it.is_static()).map(|it| it.offset)
        });
    }
}

/// `parent` is the array class's nearest supertype that a display can hold.
pub(super) fn array(element: ClassRef, parent: ClassRef) -> ClassRef {
    let mut class = unplaced(Owner::of(element), Some(known::OBJECT.loaded()), 0);
    let shape = &mut class.head.shape;
    shape.element_shift = layout::stored_size(element.kind).ilog2() as u8;
    shape.instance_size = array_base(shape.element_shift) as u32;
    shape.kind = if element.is_primitive() { ShapeKind::PrimitiveArray } else { ShapeKind::ReferenceArray };
    class.head.element = element.word();
    let by_display = element.head.subtype_test == SubtypeTest::Display;
    subtype::set_display(
        &mut class.head,
        Some(parent),
        if by_display { SubtypeTest::Display } else { SubtypeTest::Search },
    );
    let interfaces = [known::CLONEABLE.loaded(), known::SERIALIZABLE.loaded()];
    subtype::set_interfaces(&mut class.head, element.domain, &interfaces);
    class.interfaces = element.domain.store_all(interfaces);
    set_name(&mut class, &[b"[", &element.descriptor()[..]].concat());
    class.flags = element.flags & access::PUBLIC | BUILT_IN;
    let class = place(initialized(class));
    class.fill_vtable(&[]).expect("an array overrides nothing");
    class
}

pub(super) fn primitive(kind: Kind) -> ClassRef {
    let mut class = unplaced(Owner::of(known::OBJECT.loaded()), None, 0);
    subtype::set_display(&mut class.head, None, SubtypeTest::Display);
    subtype::set_interfaces(&mut class.head, class.domain, &[]);
    set_name(&mut class, kind.name().as_bytes());
    (class.flags, class.kind) = (access::PUBLIC | BUILT_IN, kind);
    place(initialized(class))
}

fn superinterfaces(superclass: Option<ClassRef>, direct: &[ClassRef]) -> Vec<ClassRef> {
    let mut seen = FxHashSet::default();
    let all = superclass.iter().chain(direct).flat_map(|class| class.all_interfaces());
    all.filter(|interface| direct.is_empty() || seen.insert(interface.word())).collect()
}

fn has_finalizer(file: &ClassFile, superclass: Option<ClassRef>) -> bool {
    const RETURN: u8 = 0xb1;
    let own = file.methods().find(|it| it.name() == "finalize" && it.descriptor() == "()V" && !it.is_static());
    let does_work = own.map(|method| method.code().is_none_or(|code| code.bytes != [RETURN]));
    vm().options.finalization && does_work.unwrap_or_else(|| superclass.is_some_and(|it| it.head.has_finalizer))
}

/// A blank class that has its address but is not there yet. Room follows for the superclass's virtual table and
/// `own_slots` more.
fn unplaced(Owner { loader, domain, package }: Owner, superclass: Option<ClassRef>, own_slots: usize) -> Class {
    let slots = superclass.map_or(0, |class| class.vtable().len()) + own_slots;
    let word = domain.allocate(size_of::<Class>() + slots * size_of::<u32>()) as u32;
    let unloadable = domain.is_unloadable;
    let head = ClassHead {
        shape: Shape { instance_size: 0, kind: ShapeKind::Instance, element_shift: 0, unloadable, references: &[] },
        display: [0; DISPLAY_SIZE],
        word,
        display_offset: 0,
        subtype_test: SubtypeTest::Display,
        initialized: AtomicBool::new(false),
        has_finalizer: false,
        revocations_left: crate::monitor::allowed_revocations().into(),
        element: 0,
        interfaces: 0,
        interface_mask: 0,
        interface_hash: 0,
        array_class: AtomicU32::new(0),
        mirror: AtomicUsize::new(0),
        initializer: AtomicUsize::new(0),
        answers: Default::default(),
    };
    Class {
        head,
        name: Mutf8::new(b""),
        file: None,
        superclass,
        interfaces: &[],
        methods: &[],
        fields: &[],
        loader,
        domain,
        package,
        flags: 0,
        kind: Kind::Reference,
        is_hidden: false,
        is_privileged: false,
        state: AtomicU8::new(State::Loaded as u8),
        layout: Allocator::starting_at(0),
        statics: Statics::default(),
        vtable_length: AtomicU32::new(0),
        method_indexes: HashTable::new(),
        is_latent: AtomicBool::new(false),
        linked_early: OnceLock::new(),
        nest_host: OnceLock::new(),
        lineage: OnceLock::new(),
        digests: Default::default(),
        constants: ConstantCache::default(),
    }
}

fn set_name(class: &mut Class, name: &[u8]) {
    class.name = Mutf8::new(class.domain.store_all(name.iter().copied()));
}

fn initialized(mut class: Class) -> Class {
    (class.state, class.head.initialized) = (AtomicU8::new(State::Initialized as u8), AtomicBool::new(true));
    class
}

fn place(class: Class) -> ClassRef {
    let word = class.head.word;
    // SAFETY: `unplaced` reserved this memory for the class.
    let class = unsafe {
        (word as usize as *mut Class).write(class);
        Class::from_word(word)
    };
    class.domain.own(class);
    class
}
