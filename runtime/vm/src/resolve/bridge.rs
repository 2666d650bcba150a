//! A bridge is a hidden class with one static method, which the VM writes for a call to be linked to.
//!
//! Its constants are resolved from the start. So it needs no access to what it uses, can use a hidden class, and asks no
//! loader for anything. It is not verified.

use tubruk_classfile::{InvokeKind, Kind, MethodDescriptor, Mutf8, access};

use crate::cache::Digest;
use crate::class::Signature;
use crate::known::KnownMethod;
use crate::loader::{self, Hidden, Source};
use crate::object::string;
use crate::resolve::cache::{Key, Outcome};
use crate::resolve::{Call, call_key};
use crate::{ClassRef, FieldRef, MethodRef, Result, Thread};

pub mod op {
    pub const ICONST_0: u8 = 0x03;
    pub const ICONST_1: u8 = 0x04;
    pub const LDC_W: u8 = 0x13;
    pub const ILOAD: u8 = 0x15;
    pub const ISTORE: u8 = 0x36;
    pub const POP: u8 = 0x57;
    pub const DUP: u8 = 0x59;
    pub const IADD: u8 = 0x60;
    pub const ISUB: u8 = 0x64;
    pub const IMUL: u8 = 0x68;
    pub const IOR: u8 = 0x80;
    pub const LCMP: u8 = 0x94;
    pub const IFEQ: u8 = 0x99;
    pub const IFNE: u8 = 0x9a;
    pub const IF_ICMPEQ: u8 = 0x9f;
    pub const IF_ACMPNE: u8 = 0xa6;
    pub const IRETURN: u8 = 0xac;
    pub const ARETURN: u8 = 0xb0;
    pub const GETSTATIC: u8 = 0xb2;
    pub const GETFIELD: u8 = 0xb4;
    pub const INVOKEVIRTUAL: u8 = 0xb6;
    pub const INVOKESPECIAL: u8 = 0xb7;
    pub const INVOKESTATIC: u8 = 0xb8;
    pub const NEW: u8 = 0xbb;
    pub const CHECKCAST: u8 = 0xc0;
    pub const INSTANCEOF: u8 = 0xc1;
    pub const WIDE: u8 = 0xc4;
    pub const IFNULL: u8 = 0xc6;
}

mod tag {
    pub const UTF8: u8 = 1;
    pub const INTEGER: u8 = 3;
    pub const CLASS: u8 = 7;
    pub const STRING: u8 = 8;
    pub const FIELD: u8 = 9;
    pub const METHOD: u8 = 10;
    pub const NAME_AND_TYPE: u8 = 12;
}

/// The magic number, and the last version that needs no stack maps.
const HEADER: [u8; 8] = [0xca, 0xfe, 0xba, 0xbe, 0, 0, 0, 49];
/// The most that a bridge pushes, besides its own arguments.
const WORKING_STACK: u16 = 6;
/// From this many parameters on, the JDK too leaves it to the compiler whether to inline a concatenation.
const MANY_VALUES: usize = 16;

/// What a constant resolves to.
#[derive(PartialEq)]
enum Meaning {
    Class(ClassRef),
    Field(FieldRef),
    Method(MethodRef),
    /// A string that is not interned.
    Text(Box<Mutf8>),
    OwnField,
}

#[derive(Clone, Copy)]
pub struct Local {
    pub kind: Kind,
    slot: u16,
}

pub struct Bridge {
    neighbour: ClassRef,
    pool: Vec<u8>,
    constant_count: u16,
    meanings: Vec<(u16, Meaning)>,
    this: u16,
    superclass: ClassRef,
    /// The flags, name and descriptor of each.
    fields: Vec<[u16; 3]>,
    descriptor: Vec<u8>,
    pub parameters: Vec<Local>,
    local_slots: u16,
    code: Vec<u8>,
    is_small: bool,
}

fn put(bytes: &mut Vec<u8>, values: &[u16]) {
    bytes.extend(values.iter().flat_map(|value| value.to_be_bytes()));
}

fn invocation(method: MethodRef) -> (u8, InvokeKind) {
    if method.is_static() {
        (op::INVOKESTATIC, InvokeKind::Static)
    } else if method.is_constructor() {
        (op::INVOKESPECIAL, InvokeKind::Special)
    } else {
        (op::INVOKEVIRTUAL, InvokeKind::Virtual)
    }
}

impl Bridge {
    /// The class is named after `neighbour`, and has its loader.
    pub fn new(neighbour: ClassRef, descriptor: &Mutf8) -> Self {
        let mut bridge = Self {
            neighbour,
            pool: Vec::with_capacity(1024),
            constant_count: 1,
            meanings: Vec::new(),
            this: 0,
            superclass: crate::known::OBJECT.loaded(),
            fields: Vec::new(),
            descriptor: descriptor.as_bytes().to_vec(),
            parameters: Vec::new(),
            local_slots: 0,
            code: Vec::new(),
            is_small: true,
        };
        let name = bridge.utf8(&[neighbour.file().name().as_bytes(), b"$$Site"].concat());
        bridge.this = bridge.constant(tag::CLASS, &[name]);
        bridge.parameters = MethodDescriptor::new(descriptor).parameters().map(|it| bridge.local(it.kind)).collect();
        bridge
    }

    /// Gives the class a fingerprint that tells it from bridges with the same code.
    pub fn distinguish(&mut self, digest: Digest) {
        self.utf8(digest.to_string().as_bytes());
    }

    /// Makes the class a subclass of its neighbour, with more fields: a name and a descriptor for each.
    pub fn extend_neighbour(&mut self, fields: &[[&str; 2]]) {
        self.superclass = self.neighbour;
        for field in fields {
            let [name, descriptor] = field.map(|text| self.utf8(text.as_bytes()));
            self.fields.push([0, name, descriptor]);
        }
    }

    /// Says how many values the method works on.
    pub fn set_size(&mut self, values: usize) {
        self.is_small = values < MANY_VALUES;
    }

    fn constant(&mut self, tag: u8, operands: &[u16]) -> u16 {
        self.pool.push(tag);
        put(&mut self.pool, operands);
        self.constant_count += 1;
        self.constant_count - 1
    }

    fn utf8(&mut self, text: &[u8]) -> u16 {
        let index = self.constant(tag::UTF8, &[text.len() as u16]);
        self.pool.extend(text);
        index
    }

    fn member(&mut self, tag: u8, class: u16, name: &Mutf8, descriptor: &Mutf8) -> u16 {
        let parts = [self.utf8(name.as_bytes()), self.utf8(descriptor.as_bytes())];
        let both = self.constant(tag::NAME_AND_TYPE, &parts);
        self.constant(tag, &[class, both])
    }

    fn index_of(&mut self, meaning: Meaning) -> u16 {
        if let Some((index, _)) = self.meanings.iter().find(|(_, earlier)| *earlier == meaning) {
            return *index;
        }
        let index = match &meaning {
            Meaning::Class(class) => {
                let name = self.utf8(class.file().name().as_bytes());
                self.constant(tag::CLASS, &[name])
            }
            Meaning::Field(field) => {
                let class = self.index_of(Meaning::Class(field.holder()));
                self.member(tag::FIELD, class, field.name(), field.descriptor())
            }
            Meaning::Method(method) => {
                let class = self.index_of(Meaning::Class(method.holder()));
                self.member(tag::METHOD, class, method.name(), method.descriptor())
            }
            Meaning::Text(text) => {
                let text = self.utf8(text.as_bytes());
                self.constant(tag::STRING, &[text])
            }
            Meaning::OwnField => {
                let parts = [self.utf8(b"value"), self.utf8(b"Ljava/lang/Object;")];
                self.fields.push([access::STATIC | access::FINAL, parts[0], parts[1]]);
                let both = self.constant(tag::NAME_AND_TYPE, &parts);
                self.constant(tag::FIELD, &[self.this, both])
            }
        };
        self.meanings.push((index, meaning));
        index
    }

    pub fn local(&mut self, kind: Kind) -> Local {
        self.local_slots += kind.slots();
        Local { kind, slot: self.local_slots - kind.slots() }
    }

    pub fn op(&mut self, opcode: u8) -> &mut Self {
        self.code.push(opcode);
        self
    }

    fn op_with(&mut self, opcode: u8, operand: u16) -> &mut Self {
        put(&mut self.op(opcode).code, &[operand]);
        self
    }

    fn op_on(&mut self, opcode: u8, meaning: Meaning) -> &mut Self {
        let index = self.index_of(meaning);
        self.op_with(opcode, index)
    }

    /// `for_int` is the instruction's first variant.
    fn access(&mut self, for_int: u8, local: Local) -> &mut Self {
        let variant = match local.kind {
            Kind::Long => 1,
            Kind::Float => 2,
            Kind::Double => 3,
            Kind::Reference => 4,
            _ => 0,
        };
        match u8::try_from(local.slot) {
            Ok(slot) => self.op(for_int + variant).op(slot),
            Err(_) => self.op(op::WIDE).op_with(for_int + variant, local.slot),
        }
    }

    pub fn load(&mut self, local: Local) -> &mut Self {
        self.access(op::ILOAD, local)
    }

    pub fn load_parameters(&mut self) -> &mut Self {
        self.parameters.clone().into_iter().fold(self, Self::load)
    }

    /// Pops a value into a new local.
    pub fn store(&mut self, kind: Kind) -> Local {
        let local = self.local(kind);
        self.access(op::ISTORE, local);
        local
    }

    pub fn int(&mut self, value: u32) -> &mut Self {
        let index = self.constant(tag::INTEGER, &[(value >> u16::BITS) as u16, value as u16]);
        self.op_with(op::LDC_W, index)
    }

    /// The text has at most 65,535 bytes.
    pub fn text(&mut self, text: &Mutf8) -> &mut Self {
        self.op_on(op::LDC_W, Meaning::Text(text.to_owned()))
    }

    pub fn with_class(&mut self, opcode: u8, class: ClassRef) -> &mut Self {
        self.op_on(opcode, Meaning::Class(class))
    }

    pub fn get_field(&mut self, field: FieldRef) -> &mut Self {
        self.op_on(op::GETFIELD, Meaning::Field(field))
    }

    /// Gives the class a static final field, for the caller to set, and pushes its value.
    pub fn get_own_field(&mut self) -> &mut Self {
        self.op_on(op::GETSTATIC, Meaning::OwnField)
    }

    /// The method belongs to a class, and cannot be overridden.
    pub fn call(&mut self, method: MethodRef) -> &mut Self {
        self.op_on(invocation(method).0, Meaning::Method(method))
    }

    pub fn call_known(&mut self, thread: &mut Thread, method: &KnownMethod) -> Result<&mut Self> {
        Ok(self.call(method.get(thread)?))
    }

    /// Returns 0 or 1, as `constant` pushes, unless the branch is taken.
    pub fn return_unless(&mut self, branch: u8, constant: u8) -> &mut Self {
        self.skip_if(branch, |bridge| bridge.op(constant).op(op::IRETURN))
    }

    /// The code that `skipped` writes runs unless the branch is taken.
    pub fn skip_if(&mut self, branch: u8, skipped: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        let start = self.code.len();
        skipped(self.op_with(branch, 0));
        let distance = (self.code.len() - start) as u16;
        self.code[start + 1..start + 3].copy_from_slice(&distance.to_be_bytes());
        self
    }

    /// A method that has been given no code is native.
    fn class_file(&mut self) -> Vec<u8> {
        let superclass = self.index_of(Meaning::Class(self.superclass));
        let descriptor = std::mem::take(&mut self.descriptor);
        let [name, descriptor, code] = [b"call", &descriptor[..], b"Code"].map(|text| self.utf8(text));
        let annotation = [&b"RuntimeVisibleAnnotations"[..], b"Ljdk/internal/vm/annotation/ForceInline;"];
        let annotation = self.is_small.then(|| annotation.map(|text| self.utf8(text)));

        let mut bytes = HEADER.to_vec();
        put(&mut bytes, &[self.constant_count]);
        bytes.extend(&self.pool);
        let flags = access::FINAL | access::SYNTHETIC;
        put(&mut bytes, &[flags, self.this, superclass, 0, self.fields.len() as u16]);
        self.fields.iter().for_each(|&[flags, name, descriptor]| put(&mut bytes, &[flags, name, descriptor, 0]));
        if self.code.is_empty() {
            put(&mut bytes, &[1, access::STATIC | access::NATIVE, name, descriptor, 0, 0]);
            return bytes;
        }
        put(&mut bytes, &[1, access::STATIC, name, descriptor, 1 + u16::from(annotation.is_some())]);
        let (length, stack) = (self.code.len() as u16, self.local_slots + WORKING_STACK);
        // Lengths have four bytes. The code is followed by no handlers and no attributes.
        put(&mut bytes, &[code, 0, length + 12, stack, self.local_slots, 0, length]);
        bytes.extend(&self.code);
        put(&mut bytes, &[0, 0]);
        if let Some([attribute, annotation]) = annotation {
            put(&mut bytes, &[attribute, 0, 6, 1, annotation, 0]);
        }
        put(&mut bytes, &[0]);
        bytes
    }

    /// Defines the class, which lives as long as `user` does.
    pub fn define(mut self, thread: &mut Thread, user: ClassRef) -> Result<MethodRef> {
        let (bytes, loader) = (self.class_file(), self.neighbour.loader);
        let is_strong = user.domain == loader.domain || !user.domain.is_unloadable;
        let hidden = Hidden { is_strong, is_privileged: true, ..Hidden::default() };
        let source = Source { location: Some("call site"), hidden: Some(hidden), ..Source::default() };
        let class = loader::define(thread, loader, bytes, source)?;
        user.domain.keep(class.domain);
        class.set_word(self.this, class.word());
        for (index, meaning) in self.meanings {
            match meaning {
                Meaning::Class(named) => class.set_word(index, named.word()),
                Meaning::Field(field) => class.set_word(index, field.word()),
                Meaning::OwnField => class.set_word(index, class.fields[0].word()),
                Meaning::Method(method) => {
                    class.set_outcome(call_key(index, invocation(method).1), Outcome::Call(Call::direct(method)));
                }
                Meaning::Text(text) => {
                    let text = class.domain.root(string::from_mutf8(thread, &text)?);
                    class.set_outcome(Key::of(index), Outcome::Value(text.into()));
                }
            }
        }
        class.initialize(thread).map(|()| &class.methods[0])
    }
}

/// A method that this JDK's class is known to have.
pub fn declared(class: ClassRef, name: &str, descriptor: &str) -> MethodRef {
    let found = class.find_method(Signature::of(name, descriptor));
    found.unwrap_or_else(|| panic!("this JDK has no method {class}.{name}{descriptor}"))
}
