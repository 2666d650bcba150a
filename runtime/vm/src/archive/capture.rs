//! Copies a graph of objects out of the heap, and refuses any that breaks the caller's rules.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;
use tubruk_abi::ShapeKind;
use tubruk_abi::object::mark::PAYLOAD_SHIFT;
use tubruk_abi::object::{CLASS, HEADER_SIZE, MARK};
use tubruk_classfile::{Kind, Mutf8};

use super::statics::ASSERTION_FLAG;
use super::{Contents, Rules, Saved, Statics, place_after};
use crate::class::stored_size;
use crate::object::string;
use crate::{Class, ClassRef, FieldRef, Handle, Loader, Thread, known, monitor};

/// Why nothing was saved.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("instances of {0} are not audited")]
    Instance(ClassRef),
    #[error("{}.{} would lose its object", .0.holder(), .0.name())]
    Holder(FieldRef),
    #[error("{}.{} is not final", .0.holder(), .0.name())]
    Mutable(FieldRef),
    #[error("this JDK has no field {0}.{1}")]
    Missing(String, String),
}

/// Appends an archive of `roots`, the statics that `rules` name, and all that they reach. No other thread may be
/// changing any of it.
pub fn capture(
    thread: &mut Thread,
    roots: &[Handle],
    borrowed: &[Option<Handle>],
    rules: &Rules,
    output: &mut Vec<u8>,
) -> Result<(), Refusal> {
    // From here on nothing collects, so addresses name objects.
    let thread = &*thread;
    let lent =
        (0..).zip(borrowed).filter_map(|(index, object)| Some(((*object)?.address(), place_after(index) as u32)));
    let places = Places { by_address: lent.collect(), waiting: VecDeque::new(), next: place_after(borrowed.len()) };
    let mut copier = Copier { thread, rules, places, interned: Vec::new(), classes: Vec::new(), words: Vec::new() };
    let mut statics = copier.save_fields(rules.shared)?;
    copier.copy_all()?;
    let end_of_shared = copier.places.next as u32;
    statics.extend(copier.save_fields(rules.fields)?);
    let roots = roots.iter().map(|root| copier.places.of(root.address()) as u32).collect();
    for &name in rules.classes {
        let is_fresh = |class: ClassRef| class.head.initializer.load(Relaxed) == thread.address();
        let Some(class) = loaded(name).filter(|class| class.is_initialized() || is_fresh(class)) else { continue };
        let is_constant = |field: FieldRef| field.is_final() && field.declaration().constant_value().is_some();
        let saved = |field: &FieldRef| field.is_static() && field.name() != ASSERTION_FLAG && !is_constant(field);
        let save = |field: FieldRef| {
            (field.is_final() || is_fresh(class)).then(|| copier.save_static(field)).ok_or(Refusal::Mutable(field))
        };
        let fields = class.fields.iter().filter(saved).map(save).collect::<Result<_, _>>()?;
        statics.push(Statics { class: name, replace_initializer: true, fields });
    }
    copier.copy_all()?;

    copier.check_holders(end_of_shared)?;
    let names: Vec<String> = copier.classes.iter().map(|(class, _)| class.name().to_string()).collect();
    let sizes = copier.classes.iter().map(|(class, _)| class.head.shape.instance_size);
    let classes = names.iter().map(String::as_str).zip(sizes).collect();
    output.extend(crate::cache::encode(&Contents { classes, interned: copier.interned, roots, statics }));
    output.extend(copier.words.iter().flat_map(|word| word.to_ne_bytes()));
    Ok(())
}

fn loaded(name: &str) -> Option<ClassRef> {
    Loader::boot().find_loaded(Mutf8::new(name.as_bytes()))
}

fn field(class: &str, name: &str) -> Result<FieldRef, Refusal> {
    let found = loaded(class).and_then(|class| class.fields.iter().find(|field| field.name() == name));
    found.ok_or_else(|| Refusal::Missing(class.into(), name.into()))
}

/// Gives each object its place when it is first reached.
struct Places {
    by_address: FxHashMap<usize, u32>,
    /// The addresses of those not yet copied, in the order of their places.
    waiting: VecDeque<usize>,
    next: usize,
}

impl Places {
    fn of(&mut self, address: usize) -> usize {
        *self.by_address.entry(address).or_insert_with(|| {
            let place = self.next;
            self.waiting.push_back(address);
            // SAFETY: only the addresses of live objects come here.
            self.next += unsafe { tubruk_heap::object_size(address) };
            place as u32
        }) as usize
    }
}

struct Copier<'a> {
    thread: &'a Thread,
    rules: &'a Rules<'a>,
    places: Places,
    interned: Vec<u32>,
    /// Each with the bytes of an instance that are saved as zeros.
    classes: Vec<(ClassRef, Vec<std::ops::Range<usize>>)>,
    words: Vec<u64>,
}

impl Copier<'_> {
    fn save_fields<'a>(&mut self, fields: &[(&'a str, &str)]) -> Result<Vec<Statics<'a>>, Refusal> {
        let save = |&(class, name): &(&'a str, &str)| {
            Ok(Statics { class, replace_initializer: false, fields: vec![self.save_static(field(class, name)?)] })
        };
        fields.iter().map(save).collect()
    }

    fn save_static(&mut self, field: FieldRef) -> (u16, Saved<u32>) {
        let value = field.get(self.thread, field.holder().mirror());
        let place = value.reference().map(|object| self.places.of(object.address()) as u32);
        (field.index, place.map_or(Saved::Bits(value.to_slot()), Saved::Object))
    }

    fn copy_all(&mut self) -> Result<(), Refusal> {
        let mut indexes: FxHashMap<ClassRef, usize> = self.classes.iter().map(|(class, _)| *class).zip(0..).collect();
        // One handle holds each object in turn.
        let object = self.thread.local(known::OBJECT.loaded().mirror());
        while let Some(address) = self.places.waiting.pop_front() {
            object.slot().store(address, Relaxed);
            let index = match indexes.get(&object.class()) {
                Some(&index) => index,
                None => *indexes.entry(object.class()).or_insert(self.admit(object.class())?),
            };
            self.copy(object, index);
            if object.class() == known::STRING.loaded() && string::is_interned(self.thread, object) {
                self.interned.push(self.places.of(address) as u32);
            }
        }
        Ok(())
    }

    fn copy(&mut self, object: Handle, class_index: usize) {
        let start = self.words.len();
        let hash = if self.rules.keeps_hashes { monitor::existing_hash(self.thread, object) } else { 0 };
        // SAFETY: the copy has the object's size, and keeps its class word until its references have been found.
        unsafe {
            let length = tubruk_heap::object_size(object.address()) / size_of::<u64>();
            self.words.extend_from_slice(std::slice::from_raw_parts(object.address() as *const u64, length));
            let copy = self.words.as_mut_ptr().add(start).cast::<u8>();
            self.classes[class_index].1.iter().for_each(|bytes| copy.add(bytes.start).write_bytes(0, bytes.len()));
            tubruk_heap::map_references(copy as usize, |address| self.places.of(address));
            copy.add(MARK).cast::<u32>().write(hash << PAYLOAD_SHIFT);
            copy.add(CLASS).cast::<u32>().write(class_index as u32);
        }
    }

    /// Returns the class's index.
    fn admit(&mut self, class: ClassRef) -> Result<usize, Refusal> {
        use ShapeKind::{Instance, PrimitiveArray, ReferenceArray};
        let (rules, element) = (self.rules, class.innermost_element());
        let is_listed = rules.instances.iter().chain(rules.classes).any(|&name| element.name() == name);
        let is_plain = matches!(class.head.shape.kind, Instance | PrimitiveArray | ReferenceArray | ShapeKind::Loader);
        let is_audited = (is_listed || element.is_primitive()) && class.loader.is_boot();
        if !is_audited || !is_plain || class.head.has_finalizer {
            return Err(Refusal::Instance(class));
        }
        let hidden = class.ancestry().map(|class| HEADER_SIZE..HEADER_SIZE + class.hidden_bytes());
        let mut cleared: Vec<_> = hidden.filter(|bytes| !bytes.is_empty()).collect();
        for (holder, name) in
            rules.transient.iter().filter(|(holder, _)| class.ancestry().any(|it| it.name() == *holder))
        {
            let field = field(holder, name)?;
            cleared.push(field.offset as usize..(field.offset + stored_size(field.kind)) as usize);
        }
        self.classes.push((class, cleared));
        Ok(self.classes.len() - 1)
    }

    /// A static that holds a saved object would hold another in a restored run, unless the rules say otherwise.
    fn check_holders(&self, end_of_shared: u32) -> Result<(), Refusal> {
        let rules = self.rules;
        let is_covered = |class: &Class| {
            let named = rules.fields.iter().map(|(class, _)| class);
            named.chain(rules.classes).chain(rules.holders).any(|&name| class.name() == name)
        };
        let holds_saved = |field: FieldRef| {
            // SAFETY: the mirror has this reference field.
            let address =
                unsafe { tubruk_heap::load_reference(field.holder().mirror().address() + field.offset as usize) };
            let place = self.places.by_address.get(&address);
            place.is_some_and(|place| *place >= end_of_shared && self.interned.binary_search(place).is_err())
        };
        let fields = Loader::boot().domain.classes().into_iter().flat_map(|class| class.fields);
        let mut references = fields.filter(|field| field.is_static() && field.kind == Kind::Reference);
        references
            .find(|field| holds_saved(field) && !is_covered(field.holder()))
            .map_or(Ok(()), |it| Err(Refusal::Holder(it)))
    }
}
