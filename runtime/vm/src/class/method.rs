//! Methods. A method is a few words until its first call.

use std::fmt;
use std::hash::Hasher;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicU8, AtomicU32, AtomicUsize};

use once_cell::race::OnceBox;
use rustc_hash::FxHasher;
use smallvec::SmallVec;
use tubruk_abi::MethodHead;
use tubruk_classfile::{self as classfile, Body, Kind, MethodDescriptor, Mutf8, TextPlace, access};

use crate::{Class, ClassRef, Result, Thread, Value, compiled, exec, native};

pub type MethodRef = &'static Method;

/// The name and descriptor of a field or method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature<'a> {
    pub(super) hash: u32,
    pub name: &'a Mutf8,
    pub descriptor: &'a Mutf8,
}

impl<'a> Signature<'a> {
    #[inline]
    pub fn new(name: &'a Mutf8, descriptor: &'a Mutf8) -> Self {
        let mut hasher = FxHasher::default();
        hasher.write(name.as_bytes());
        hasher.write(descriptor.as_bytes());
        Self { hash: hasher.finish() as u32, name, descriptor }
    }

    pub fn of(name: &'a str, descriptor: &'a str) -> Self {
        Self::new(Mutf8::new(name.as_bytes()), Mutf8::new(descriptor.as_bytes()))
    }

    #[inline]
    pub(super) fn table_hash(self) -> u64 {
        spread(self.hash)
    }

    /// A method as HotSpot's messages write it: `void Holder.name(int, long)`.
    pub fn describe(self, holder: Option<&Class>) -> String {
        let descriptor = MethodDescriptor::new(self.descriptor);
        let parameters: Vec<_> = descriptor.parameters().map(|parameter| parameter.java_name()).collect();
        let holder = holder.map_or_else(String::new, |holder| format!("{holder}."));
        format!("{} {holder}{}({})", descriptor.return_type().java_name(), self.name, parameters.join(", "))
    }
}

/// Hash tables look at both ends of a hash.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// The signature-polymorphic methods of `MethodHandle` that swap the method and jump.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Linker {
    InvokeBasic,
    ToStatic,
    ToSpecial,
    ToVirtual,
    ToInterface,
    ToNative,
}

impl Linker {
    pub(crate) const NAMES: [(Linker, &str); 6] = [
        (Linker::InvokeBasic, "invokeBasic"),
        (Linker::ToStatic, "linkToStatic"),
        (Linker::ToSpecial, "linkToSpecial"),
        (Linker::ToVirtual, "linkToVirtual"),
        (Linker::ToInterface, "linkToInterface"),
        (Linker::ToNative, "linkToNative"),
    ];
}

/// The JDK's annotations that instruct the VM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Annotation {
    CallerSensitive,
    Hidden,
    CompiledLambdaForm,
    ForceInline,
    DontInline,
    Scoped,
    ReservedStackAccess,
}

const ANNOTATIONS: [(Annotation, &str); 7] = [
    (Annotation::CallerSensitive, "Ljdk/internal/reflect/CallerSensitive;"),
    (Annotation::Hidden, "Ljdk/internal/vm/annotation/Hidden;"),
    (Annotation::CompiledLambdaForm, "Ljava/lang/invoke/LambdaForm$Compiled;"),
    (Annotation::ForceInline, "Ljdk/internal/vm/annotation/ForceInline;"),
    (Annotation::DontInline, "Ljdk/internal/vm/annotation/DontInline;"),
    (Annotation::Scoped, "Ljdk/internal/misc/ScopedMemoryAccess$Scoped;"),
    (Annotation::ReservedStackAccess, "Ljdk/internal/vm/annotation/ReservedStackAccess;"),
];
const ANNOTATIONS_READ: u8 = 0x80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Declared,
    /// A linker for one number of argument slots.
    Linker(Linker),
    /// Stands in a dispatch table where no method can be selected, and throws the error.
    Unselectable,
    /// A library method whose bytecode imitates one machine instruction, slowly. It runs as a native instead.
    Instruction,
}

#[repr(C)]
pub struct Method {
    pub head: MethodHead,
    hash: u32,
    /// Of the name and the descriptor.
    texts: [TextPlace; 2],
    /// The position in the class file.
    pub index: u16,
    pub flags: u16,
    /// The byte offset from a class word, or in an interface's table. Unused for a method that is never dispatched.
    pub(super) slot: AtomicU32,
    annotations: AtomicU8,
    pub(crate) origin: Origin,
    /// The method is `<init>` or `<clinit>`. Reading a name misses the cache several times.
    is_initializer: bool,
    /// The bits of its [`backtrace::Traits`](crate::backtrace::Traits), or zero before a stack walk has met it.
    pub(crate) trace_traits: AtomicU8,
    state: OnceBox<MethodState>,
}

/// What a method needs once it runs.
#[derive(Default)]
pub struct MethodState {
    pub exec: exec::MethodState,
    pub compiled: compiled::MethodState,
    pub native: native::Binding,
}

impl Method {
    pub(super) fn new(holder: u32, declared: classfile::Method) -> Self {
        let hash = Signature::new(declared.name(), declared.descriptor()).hash;
        let head = Self::head(holder, declared.argument_slots(), exec::initial_entry());
        let is_initializer = declared.name().as_bytes().starts_with(b"<");
        let origin = match declared.name().as_bytes() {
            b"sqrt" if declared.class().name() == "java/lang/StrictMath" => Origin::Instruction,
            b"fma" if declared.class().name() == "java/lang/Math" => Origin::Instruction,
            _ => Origin::Declared,
        };
        // The classes that the Flight Recorder's library generates override these.
        let is_only_named_final = declared.flags() & access::FINAL != 0 && declared.class().name() == "jdk/jfr/Event";
        let flags = if is_only_named_final { declared.flags() & !access::FINAL } else { declared.flags() };
        Self { is_initializer, ..Self::from_parts(head, hash, declared.text_places(), declared.index(), flags, origin) }
    }

    /// A method with this one's name and no code, which the VM makes for its own use.
    pub(crate) fn derive(&self, origin: Origin, argument_slots: u16) -> Self {
        let entry =
            if let Origin::Linker(linker) = origin { exec::linker_entry(linker) } else { exec::initial_entry() };
        let flags = self.flags & !(access::ABSTRACT | access::SYNCHRONIZED) | access::NATIVE;
        let derived = Self::from_parts(
            Self::head(self.head.holder, argument_slots, entry),
            self.hash,
            self.texts,
            self.index,
            flags,
            origin,
        );
        derived.slot.store(self.slot(), Relaxed);
        derived
    }

    fn head(holder: u32, argument_slots: u16, entry: usize) -> MethodHead {
        let (operations, frame_size, budget) = (AtomicUsize::new(0), AtomicU32::new(0), AtomicI32::new(0));
        MethodHead { entry: AtomicUsize::new(entry), operations, frame_size, budget, holder, argument_slots }
    }

    fn from_parts(head: MethodHead, hash: u32, texts: [TextPlace; 2], index: u16, flags: u16, origin: Origin) -> Self {
        let (slot, annotations) = (AtomicU32::new(0), AtomicU8::new(0));
        let (trace_traits, state) = (AtomicU8::new(0), OnceBox::new());
        Self { head, hash, texts, index, flags, slot, annotations, origin, is_initializer: false, trace_traits, state }
    }

    /// # Safety
    /// `word` must come from [`Method::word`], and the method's class must still be loaded.
    #[inline]
    pub unsafe fn from_word(word: u32) -> MethodRef {
        // SAFETY: the word is the method's address.
        unsafe { &*(word as usize as *const Self) }
    }

    #[inline]
    pub fn word(&self) -> u32 {
        std::ptr::from_ref(self) as usize as u32
    }

    #[inline]
    pub fn holder(&self) -> ClassRef {
        // SAFETY: a method lives no longer than its class.
        unsafe { Class::from_word(self.head.holder) }
    }

    /// The method as its class file has it.
    #[inline]
    pub fn declaration(&self) -> classfile::Method<'static> {
        self.holder().file().method(self.index)
    }

    #[inline]
    pub fn name(&self) -> &'static Mutf8 {
        self.holder().file().text_at(self.texts[0])
    }

    /// A linker has its declaration's descriptor, whatever its `argument_slots`.
    #[inline]
    pub fn descriptor(&self) -> &'static Mutf8 {
        self.holder().file().text_at(self.texts[1])
    }

    pub fn signature(&self) -> Signature<'static> {
        Signature { hash: self.hash, name: self.name(), descriptor: self.descriptor() }
    }

    #[inline]
    pub(super) fn table_hash(&self) -> u64 {
        spread(self.hash)
    }

    #[inline]
    pub(super) fn matches(&self, signature: Signature) -> bool {
        self.hash == signature.hash && self.signature() == signature
    }

    #[inline]
    pub(super) fn has_signature_of(&self, other: &Method) -> bool {
        self.hash == other.hash && self.signature() == other.signature()
    }

    pub fn return_kind(&self) -> Kind {
        match *self.descriptor().as_bytes() {
            [.., b')', letter] if letter != b';' => Kind::from_letter(letter).unwrap_or(Kind::Void),
            _ => Kind::Reference,
        }
    }

    /// The kinds of the arguments, the receiver included.
    pub fn argument_kinds(&self) -> impl Iterator<Item = Kind> + use<> {
        let parameters = MethodDescriptor::new(self.descriptor()).parameters().map(|parameter| parameter.kind);
        (!self.is_static()).then_some(Kind::Reference).into_iter().chain(parameters)
    }

    /// `None` for a native or abstract method. Calling either runs its [`native::NativeFunction`].
    pub fn body(&self) -> Option<Body<'static>> {
        self.has_code().then(|| Body::new(self.holder().file(), self.index)).flatten()
    }

    pub fn has_code(&self) -> bool {
        self.flags & (access::NATIVE | access::ABSTRACT) == 0 && self.origin != Origin::Instruction
    }

    #[inline]
    pub fn state(&self) -> &MethodState {
        self.state.get_or_init(Box::default)
    }

    /// `None` if the method has never been used.
    #[inline]
    pub fn existing_state(&self) -> Option<&MethodState> {
        self.state.get()
    }

    /// Where a dispatch table holds this method or its override.
    #[inline]
    pub fn slot(&self) -> u32 {
        self.slot.load(Relaxed)
    }

    pub fn linker(&self) -> Option<Linker> {
        if let Origin::Linker(linker) = self.origin { Some(linker) } else { None }
    }

    #[inline]
    pub fn is_static(&self) -> bool {
        self.flags & access::STATIC != 0
    }

    pub fn is_public(&self) -> bool {
        self.flags & access::PUBLIC != 0
    }

    pub fn is_private(&self) -> bool {
        self.flags & access::PRIVATE != 0
    }

    pub fn is_native(&self) -> bool {
        self.flags & access::NATIVE != 0
    }

    pub fn is_abstract(&self) -> bool {
        self.flags & access::ABSTRACT != 0
    }

    pub fn is_synchronized(&self) -> bool {
        self.flags & access::SYNCHRONIZED != 0
    }

    pub fn is_constructor(&self) -> bool {
        self.is_initializer && self.name() == "<init>"
    }

    pub fn is_class_initializer(&self) -> bool {
        self.is_initializer && self.name() == "<clinit>"
    }

    /// Whether the method takes part in overriding.
    pub fn is_virtual(&self) -> bool {
        self.flags & (access::STATIC | access::PRIVATE) == 0 && !self.is_initializer
    }

    /// Whether a call of this method may run another.
    pub fn is_overridable(&self) -> bool {
        self.is_virtual() && (self.flags | self.holder().flags) & access::FINAL == 0
    }

    pub fn is_signature_polymorphic(&self) -> bool {
        const FLAGS: u16 = access::NATIVE | access::VARARGS;
        self.flags & FLAGS == FLAGS && self.holder().has_polymorphic_methods()
    }

    pub fn has(&self, annotation: Annotation) -> bool {
        if self.annotations.load(Relaxed) == 0 {
            let declaration = self.declaration();
            let present = declaration.annotations().filter(|_| self.holder().is_privileged);
            let known =
                present.filter_map(|it| ANNOTATIONS.iter().find(|(_, descriptor)| it.descriptor == *descriptor));
            self.annotations.store(known.fold(ANNOTATIONS_READ, |bits, (it, _)| bits | 1 << *it as u8), Relaxed);
        }
        self.annotations.load(Relaxed) & 1 << annotation as u8 != 0
    }

    /// Whether stack traces leave the method out.
    pub fn is_hidden(&self) -> bool {
        let is_made_up = self.holder().is_hidden || self.origin != Origin::Declared || self.is_abstract();
        is_made_up || self.has(Annotation::Hidden) || self.is_native() && exec::continuation::is_own_native(self)
    }

    /// Calls exactly this method. The arguments fit its descriptor, and a static method's class is initialised.
    pub fn invoke(&'static self, thread: &mut Thread, arguments: &[Value]) -> Result<Value> {
        thread.refuse_if_ahead()?;
        let mut slots = SmallVec::<[u64; 8]>::new();
        for argument in arguments {
            slots.push(argument.to_slot());
            if matches!(argument, Value::Long(_) | Value::Double(_)) {
                slots.push(0);
            }
        }
        assert_eq!(slots.len(), usize::from(self.head.argument_slots), "arguments of {self}");
        // SAFETY: the slots hold the arguments, and nothing has moved since they were read.
        let result = unsafe { exec::call(thread, self, &slots) }?;
        // SAFETY: the method returned a value of this kind just now.
        Ok(unsafe { Value::from_slot(thread, self.return_kind(), result) })
    }

    /// Calls the method as bytecode would: after initialising its class if it is static, else on its receiver's class.
    pub fn dispatch(&'static self, thread: &mut Thread, arguments: &[Value]) -> Result<Value> {
        if self.is_static() {
            self.holder().initialize(thread)?;
            return self.invoke(thread, arguments);
        }
        let receiver = crate::errors::non_null(thread, arguments[0].reference())?;
        match receiver.class().dispatch(self) {
            Some(selected) => selected.invoke(thread, arguments),
            None => crate::errors::not_implemented(thread, receiver.class(), self.holder()),
        }
    }
}

impl Class {
    pub(crate) fn has_polymorphic_methods(&self) -> bool {
        self.name() == "java/lang/invoke/MethodHandle" || self.name() == "java/lang/invoke/VarHandle"
    }
}

/// As HotSpot's messages write it: `void Holder.name(int, long)`.
impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.signature().describe(Some(self.holder())))
    }
}

impl fmt::Debug for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
