//! A stand-in for the VM: loads the installed JDK's classes for the verifier, and records what it asks for.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::LazyLock;

use tubruk_boot::{BootClasses, Jdk};
use tubruk_classfile::{ClassFile, Hierarchy, Mutf8, ParseError, ParseOptions, VerifyFailure, verify};

pub static JDK: LazyLock<Jdk> = LazyLock::new(|| Jdk::find(None).unwrap());
pub static BOOT: LazyLock<BootClasses> = LazyLock::new(|| BootClasses::open(&JDK, &[], &[]).unwrap());

thread_local! {
    static PARSED: RefCell<HashMap<Box<Mutf8>, &'static ClassFile>> = RefCell::default();
}

pub fn parse(bytes: impl Into<Cow<'static, [u8]>>) -> Result<ClassFile, ParseError> {
    ClassFile::parse(bytes.into(), ParseOptions::default())
}

pub fn jdk_class(name: &Mutf8) -> Option<&'static ClassFile> {
    PARSED.with_borrow_mut(|parsed| {
        if !parsed.contains_key(name) {
            let bytes = BOOT.find_in_module(BOOT.module_of_package(name.package().as_bytes())?, name.as_bytes())?;
            let class = ClassFile::parse(bytes.into(), ParseOptions { trusted: true, enable_preview: true }).unwrap();
            parsed.insert(name.into(), Box::leak(Box::new(class)));
        }
        Some(parsed[name])
    })
}

#[derive(Clone, Copy)]
pub struct Class<'a>(&'a ClassFile);

impl PartialEq for Class<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.name() == other.0.name()
    }
}

impl Eq for Class<'_> {}

pub struct Loader<'a> {
    current: &'a ClassFile,
    pub requests: Vec<String>,
}

impl<'a> Loader<'a> {
    pub fn new(current: &'a ClassFile) -> Self {
        Self { current, requests: Vec::new() }
    }
}

impl<'a> Hierarchy for Loader<'a> {
    type Class = Class<'a>;
    type Error = String;

    fn current(&self) -> Class<'a> {
        Class(self.current)
    }

    fn load(&mut self, name: &Mutf8) -> Result<Class<'a>, String> {
        self.requests.push(name.to_string());
        jdk_class(name).map(Class).ok_or_else(|| name.to_string())
    }

    fn class_file(&self, class: Class<'a>) -> &ClassFile {
        class.0
    }

    fn superclass(&self, class: Class<'a>) -> Option<Class<'a>> {
        jdk_class(class.0.super_name()?).map(Class)
    }

    fn shares_loader(&self, _: Class<'a>) -> bool {
        true
    }
}

pub fn verified(class: &ClassFile) -> Result<(), VerifyFailure<String>> {
    verify(class, &mut Loader::new(class))
}
