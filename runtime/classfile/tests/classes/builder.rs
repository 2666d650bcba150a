//! Assembles a class file named `Subject`, however illegal.

use tubruk_classfile::{ClassFile, access};

pub const STATIC: u16 = access::PUBLIC | access::STATIC;

pub fn words(words: &[u16]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}

/// A two-byte count and then the items.
fn table(items: &[Vec<u8>]) -> Vec<u8> {
    [words(&[items.len() as u16]), items.concat()].concat()
}

pub struct Builder {
    pub major: u16,
    pub minor: u16,
    pub flags: u16,
    pub superclass: u16,
    pub attributes: Vec<Vec<u8>>,
    /// For the next method with code.
    pub max_locals: u16,
    pub handlers: Vec<[u16; 4]>,
    pub code_attributes: Vec<Vec<u8>>,
    constants: Vec<Vec<u8>>,
    fields: Vec<Vec<u8>>,
    methods: Vec<Vec<u8>>,
}

impl Builder {
    pub fn new(major: u16) -> Self {
        let mut builder = Self {
            major,
            minor: 0,
            flags: access::PUBLIC | access::SUPER,
            superclass: 0,
            attributes: Vec::new(),
            max_locals: 4,
            handlers: Vec::new(),
            code_attributes: Vec::new(),
            constants: Vec::new(),
            fields: Vec::new(),
            methods: Vec::new(),
        };
        builder.class("Subject");
        builder.superclass = builder.class("java/lang/Object");
        builder
    }

    pub fn constant(&mut self, tag: u8, data: &[u8]) -> u16 {
        self.constants.push([&[tag], data].concat());
        self.constants.len() as u16
    }

    pub fn utf8(&mut self, text: impl AsRef<[u8]>) -> u16 {
        self.constant(1, &[&words(&[text.as_ref().len() as u16]), text.as_ref()].concat())
    }

    pub fn class(&mut self, name: &str) -> u16 {
        let name = self.utf8(name);
        self.constant(7, &words(&[name]))
    }

    /// A field or method reference. Its index fits the low byte of an operand.
    pub fn member(&mut self, class: &str, name: &str, descriptor: &str) -> u8 {
        let (class, names) = (self.class(class), [self.utf8(name), self.utf8(descriptor)]);
        let names = self.constant(12, &words(&names));
        self.constant(if descriptor.starts_with('(') { 10 } else { 9 }, &words(&[class, names])) as u8
    }

    pub fn attribute(&mut self, name: &str, contents: &[u8]) -> Vec<u8> {
        [&self.utf8(name).to_be_bytes()[..], &(contents.len() as u32).to_be_bytes(), contents].concat()
    }

    fn declaration(&mut self, flags: u16, name: &str, descriptor: &str, attributes: &[Vec<u8>]) -> Vec<u8> {
        [words(&[flags, self.utf8(name), self.utf8(descriptor)]), table(attributes)].concat()
    }

    pub fn field(&mut self, flags: u16, name: &str, descriptor: &str) {
        let field = self.declaration(flags, name, descriptor, &[]);
        self.fields.push(field);
    }

    /// A method with four stack slots. It has no `Code` attribute if `code` is empty.
    pub fn method(&mut self, flags: u16, name: &str, descriptor: &str, code: &[u8]) {
        let handlers: Vec<_> = self.handlers.drain(..).map(|handler| words(&handler)).collect();
        let tables = [table(&handlers), table(&std::mem::take(&mut self.code_attributes))].concat();
        let attribute =
            self.attribute("Code", &[&words(&[4, self.max_locals, 0, code.len() as u16]), code, &tables].concat());
        let method = self.declaration(flags, name, descriptor, &[attribute][..code.len().min(1)]);
        self.methods.push(method);
    }

    pub fn bytes(&self) -> Vec<u8> {
        let start = words(&[0xcafe, 0xbabe, self.minor, self.major, self.constants.len() as u16 + 1]);
        let header = words(&[self.flags, 2, self.superclass, 0]);
        [start, self.constants.concat(), header, table(&self.fields), table(&self.methods), table(&self.attributes)]
            .concat()
    }

    /// Adds the static method `run` and parses the class.
    pub fn run(mut self, descriptor: &str, code: &[u8]) -> ClassFile {
        self.method(STATIC, "run", descriptor, code);
        crate::loader::parse(self.bytes()).unwrap()
    }
}

macro_rules! opcodes {
    ($($name:ident $value:literal)*) => { $(pub const $name: u8 = $value;)* };
}

opcodes! {
    NOP 0 ACONST_NULL 1 ICONST_0 3 ICONST_1 4 LCONST_1 10 FCONST_1 12 ILOAD 21 ILOAD_0 26 ILOAD_1 27 LLOAD_0 30
    ALOAD_0 42 ALOAD_1 43 IALOAD 46 AALOAD 50 ASTORE 58 ISTORE_1 60 LSTORE_0 63 ASTORE_0 75 ASTORE_1 76 ASTORE_2 77 POP 87
    DUP 89 SWAP 95 IADD 96 IFEQ 153 GOTO 167 JSR 168 RET 169 IRETURN 172 ARETURN 176 RETURN 177 GETSTATIC 178
    GETFIELD 180 PUTFIELD 181 INVOKEVIRTUAL 182 INVOKESPECIAL 183 INVOKESTATIC 184 NEW 187 NEWARRAY 188
    ARRAYLENGTH 190 ATHROW 191
}
