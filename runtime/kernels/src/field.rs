//! The fields of library classes that kernels use. The VM says where each lies when it defines the class.

use std::marker::PhantomData;
use std::sync::OnceLock;

use tubruk_abi::ClassHead;
use tubruk_heap::load_reference;

use crate::array::{Mutable, Output};
use crate::function::Type;

pub struct Place {
    pub class: &'static str,
    pub name: &'static str,
    pub descriptor: &'static str,
    located: OnceLock<Located>,
}

struct Located {
    class: u32,
    display_offset: u32,
    offset: u32,
}

pub struct Field<T>(Place, PhantomData<T>);

macro_rules! fields {
    ($($field:ident: $type:ty = $class:literal $name:literal $descriptor:literal;)*) => {
        $(pub static $field: Field<$type> =
            Field(Place { class: $class, name: $name, descriptor: $descriptor, located: OnceLock::new() }, PhantomData);)*

        pub static PLACES: &[&Place] = &[$(&$field.0),*];
    };
}

fields! {
    BLOCK_SIZE: i32 = "sun/security/provider/DigestBase" "blockSize" "I";
    MD5_STATE: Output<u32> = "sun/security/provider/MD5" "state" "[I";
    SHA1_STATE: Output<u32> = "sun/security/provider/SHA" "state" "[I";
    SHA256_STATE: Output<u32> = "sun/security/provider/SHA2" "state" "[I";
    SHA512_STATE: Output<u64> = "sun/security/provider/SHA5" "state" "[J";
    SHA3_STATE: Output<u64> = "sun/security/provider/SHA3" "state" "[J";
    ROUND_KEYS: Output<u32> = "com/sun/crypto/provider/AESCrypt" "K" "[I";
    CIPHER: Mutable = "com/sun/crypto/provider/FeedbackCipher" "embeddedCipher" "Lcom/sun/crypto/provider/SymmetricCipher;";
    CHAIN: Output<u8> = "com/sun/crypto/provider/CipherBlockChaining" "r" "[B";
    COUNTER: Output<u8> = "com/sun/crypto/provider/CounterMode" "counter" "[B";
    KEY_STREAM: Output<u8> = "com/sun/crypto/provider/CounterMode" "encryptedCounter" "[B";
    KEY_STREAM_USED: i32 = "com/sun/crypto/provider/CounterMode" "used" "I";
}

/// To be called for each boot class before it has instances. `offset` finds an instance field by name and descriptor.
pub fn locate_fields(name: &[u8], class: &ClassHead, offset: impl Fn(&str, &str) -> Option<u32>) {
    for place in PLACES.iter().filter(|place| place.class.as_bytes() == name) {
        if let Some(offset) = offset(place.name, place.descriptor) {
            place.located.get_or_init(|| Located { class: class.word, display_offset: class.display_offset, offset });
        }
    }
}

/// Whether a class's display names `target`, which proves it a subtype.
#[inline(always)]
pub fn displays(class: &ClassHead, target: u32, display_offset: u32) -> bool {
    // SAFETY: a display offset is that of a word in every class's head.
    unsafe { *std::ptr::from_ref(class).byte_add(display_offset as usize).cast::<u32>() == target }
}

impl<T> Field<T> {
    /// `None` unless the object has the field.
    #[inline(always)]
    fn address(&self, object: Mutable) -> Option<usize> {
        let located = self.0.located.get()?;
        displays(object.0.class()?, located.class, located.display_offset)
            .then(|| object.raw() + located.offset as usize)
    }
}

impl<T: Type<Raw = usize>> Field<T> {
    #[inline(always)]
    pub fn of(&self, object: Mutable) -> Option<T> {
        // SAFETY: the field holds a reference of its descriptor's type.
        self.address(object).map(|address| unsafe { T::from_raw(load_reference(address)) })
    }
}

impl Field<i32> {
    #[inline(always)]
    pub fn cell<'a>(&self, object: &'a Mutable) -> Option<&'a std::cell::Cell<i32>> {
        // SAFETY: the field holds an `int`.
        self.address(*object).map(|address| unsafe { &*(address as *const _) })
    }
}
