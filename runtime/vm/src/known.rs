//! The classes, fields and methods of the class library that the VM uses by name.
//!
//! Each is looked up at its first use. A JDK that lacks one cannot be run, and the lookup says which.

use std::marker::PhantomData;
use std::sync::OnceLock;

use tubruk_classfile::{Kind, Mutf8};

use crate::class::Signature;
use crate::object::{Primitive, allocate};
use crate::{ClassRef, FieldRef, Handle, Loader, MethodRef, Result, Thread, Value};

/// A class of the boot loader.
pub struct KnownClass {
    name: &'static Mutf8,
    class: OnceLock<ClassRef>,
}

impl KnownClass {
    pub const fn new(name: &'static str) -> Self {
        Self { name: Mutf8::new(name.as_bytes()), class: OnceLock::new() }
    }

    #[inline]
    pub fn get(&self, thread: &mut Thread) -> Result<ClassRef> {
        self.if_loaded().map_or_else(|| Loader::boot().load(thread, self.name), Ok)
    }

    #[inline]
    pub fn if_loaded(&self) -> Option<ClassRef> {
        let find = || Loader::boot().find_loaded(self.name).map(|class| *self.class.get_or_init(|| class));
        self.class.get().copied().or_else(find)
    }

    /// For an [`ESSENTIAL`] class, or one that is known to have an instance.
    #[inline]
    pub fn loaded(&self) -> ClassRef {
        self.if_loaded().unwrap_or_else(|| panic!("{} is not loaded yet", self.name))
    }

    pub fn initialized(&self, thread: &mut Thread) -> Result<ClassRef> {
        let class = self.get(thread)?;
        class.initialize(thread).map(|()| class)
    }

    #[inline]
    pub fn has_instance(&self, object: Handle) -> bool {
        self.if_loaded().is_some_and(|class| object.is_instance_of(class))
    }

    /// An instance on which no constructor has run.
    pub fn allocate(&self, thread: &mut Thread) -> Result<Handle> {
        let class = self.initialized(thread)?;
        allocate::instance(thread, class)
    }

    pub fn construct(&self, thread: &mut Thread, descriptor: &str, arguments: &[Value]) -> Result<Handle> {
        let class = self.get(thread)?;
        construct(thread, class, descriptor, arguments)
    }
}

/// Makes an object with the constructor that has this descriptor.
pub fn construct(thread: &mut Thread, class: ClassRef, descriptor: &str, arguments: &[Value]) -> Result<Handle> {
    let signature = Signature::of("<init>", descriptor);
    let Some(constructor) = class.find_method(signature) else {
        return crate::errors::NO_SUCH_METHOD.throw(thread, format_args!("'{}'", signature.describe(Some(class))));
    };
    let object = allocate::checked_instance(thread, class)?;
    let arguments: smallvec::SmallVec<[Value; 4]> =
        [object.into()].into_iter().chain(arguments.iter().copied()).collect();
    constructor.invoke(thread, &arguments).map(|_| object)
}

/// A field whose type `T` is a [`Primitive`] of its size, or [`Handle`]. Give a static field its class's mirror.
pub struct KnownField<T> {
    class: &'static KnownClass,
    name: &'static str,
    field: OnceLock<FieldRef>,
    value: PhantomData<fn() -> T>,
}

impl<T> KnownField<T> {
    pub const fn new(class: &'static KnownClass, name: &'static str) -> Self {
        Self { class, name, field: OnceLock::new(), value: PhantomData }
    }

    /// The field's class is loaded.
    #[inline]
    pub fn field(&self) -> FieldRef {
        self.field.get_or_init(|| {
            let found = self.class.loaded().fields.iter().find(|field| field.name() == self.name);
            found.unwrap_or_else(|| panic!("this JDK has no field {}.{}", self.class.name, self.name))
        })
    }

    #[inline]
    fn offset_in(&self, object: Handle, is_reference: bool) -> usize {
        let field = self.field();
        let fits = if is_reference { true } else { field.kind.byte_size() as usize == size_of::<T>() };
        assert!(fits && is_reference == (field.kind == Kind::Reference) && field.is_in(object), "{}", self.name);
        field.offset as usize
    }
}

impl<T: Primitive> KnownField<T> {
    #[inline]
    pub fn get(&self, object: Handle) -> T {
        // SAFETY: `offset_in` checks the object's class and the field's type.
        unsafe { object.read(self.offset_in(object, false)) }
    }

    #[inline]
    pub fn set(&self, object: Handle, value: T) {
        // SAFETY: as in `get`.
        unsafe { object.write(self.offset_in(object, false), value) }
    }
}

impl KnownField<Handle> {
    #[inline]
    pub fn get(&self, thread: &Thread, object: Handle) -> Option<Handle> {
        // SAFETY: `offset_in` checks the object's class and the field's type.
        unsafe { object.read_reference(thread, self.offset_in(object, true)) }
    }

    #[inline]
    pub fn set(&self, object: Handle, value: impl Into<Option<Handle>>) {
        // SAFETY: as in `get`.
        unsafe { object.write_reference(self.offset_in(object, true), value.into()) }
    }
}

pub struct KnownMethod {
    class: &'static KnownClass,
    name: &'static str,
    descriptor: &'static str,
    method: OnceLock<MethodRef>,
}

impl KnownMethod {
    pub const fn new(class: &'static KnownClass, name: &'static str, descriptor: &'static str) -> Self {
        Self { class, name, descriptor, method: OnceLock::new() }
    }

    pub fn get(&self, thread: &mut Thread) -> Result<MethodRef> {
        let class = self.class.get(thread)?;
        Ok(self.method.get_or_init(|| {
            let found = class.find_method(Signature::of(self.name, self.descriptor));
            found.unwrap_or_else(|| panic!("this JDK has no method {class}.{}{}", self.name, self.descriptor))
        }))
    }

    /// Calls the method as [`Method::dispatch`](crate::Method::dispatch) does.
    pub fn call(&self, thread: &mut Thread, arguments: &[Value]) -> Result<Value> {
        self.get(thread)?.dispatch(thread, arguments)
    }
}

/// Declares known classes, each with its fields and methods. `NAME { .. }` adds members to a class declared elsewhere.
#[macro_export]
macro_rules! known {
    ($($visibility:vis $class:ident $(= $name:literal)? {
        $(field $field:ident: $type:ty = $field_name:literal;)*
        $(method $method:ident = $method_name:literal $descriptor:expr;)*
    })*) => {$(
        $crate::known!(@class $visibility $class $($name)?);
        $($visibility static $field: $crate::known::KnownField<$type> =
            $crate::known::KnownField::new(&$class, $field_name);)*
        $($visibility static $method: $crate::known::KnownMethod =
            $crate::known::KnownMethod::new(&$class, $method_name, $descriptor);)*
    )*};
    (@class $visibility:vis $class:ident $name:literal) => {
        $visibility static $class: $crate::known::KnownClass = $crate::known::KnownClass::new($name);
    };
    (@class $visibility:vis $class:ident) => {};
}

/// The classes that are loaded before any Java code runs.
pub static ESSENTIAL: [&KnownClass; 10] = [
    &OBJECT,
    &CLASS,
    &CLONEABLE,
    &SERIALIZABLE,
    &STRING,
    &CLASS_LOADER,
    &MODULE,
    &THREAD,
    &ERROR,
    &VIRTUAL_MACHINE_ERROR,
];

known! {
    pub OBJECT = "java/lang/Object" {}
    pub CLONEABLE = "java/lang/Cloneable" {}
    pub SERIALIZABLE = "java/io/Serializable" {}
    pub ERROR = "java/lang/Error" {}
    pub VIRTUAL_MACHINE_ERROR = "java/lang/VirtualMachineError" {}
    pub STRING = "java/lang/String" {
        field STRING_VALUE: Handle = "value";
        field STRING_CODER: u8 = "coder";
    }
    pub CLASS = "java/lang/Class" {
        field CLASS_MODIFIERS: u16 = "modifiers";
        field CLASS_PRIMITIVE: u8 = "primitive";
        field CLASS_LOADER_OF_CLASS: Handle = "classLoader";
        field CLASS_MODULE: Handle = "module";
        field CLASS_COMPONENT_TYPE: Handle = "componentType";
        field CLASS_PROTECTION_DOMAIN: Handle = "protectionDomain";
        field CLASS_DATA: Handle = "classData";
    }
    pub CLASS_LOADER = "java/lang/ClassLoader" {
        field LOADER_UNNAMED_MODULE: Handle = "unnamedModule";
        field LOADER_NAME_AND_ID: Handle = "nameAndId";
        field LOADER_PARALLEL_LOCKS: Handle = "parallelLockMap";
        method LOAD_CLASS = "loadClass" "(Ljava/lang/String;)Ljava/lang/Class;";
    }
    pub MODULE = "java/lang/Module" {
        field MODULE_LOADER: Handle = "loader";
    }
    pub THREAD = "java/lang/Thread" {
        field THREAD_NAME: Handle = "name";
        field THREAD_HOLDER: Handle = "holder";
        field THREAD_INTERRUPTED: u8 = "interrupted";
    }
    pub THREAD_FIELDS = "java/lang/Thread$FieldHolder" {
        field THREAD_STATUS: i32 = "threadStatus";
    }
    pub THROWABLE = "java/lang/Throwable" {
        field THROWABLE_MESSAGE: Handle = "detailMessage";
        field THROWABLE_CAUSE: Handle = "cause";
        field THROWABLE_BACKTRACE: Handle = "backtrace";
        field THROWABLE_DEPTH: i32 = "depth";
        field THROWABLE_STACK_TRACE: Handle = "stackTrace";
    }
    pub FINALIZER = "java/lang/ref/Finalizer" {
        method REGISTER_FINALIZER = "register" "(Ljava/lang/Object;)V";
    }
    pub METHOD_HANDLE = "java/lang/invoke/MethodHandle" {
        field METHOD_HANDLE_FORM: Handle = "form";
    }
    pub LAMBDA_FORM = "java/lang/invoke/LambdaForm" {
        field LAMBDA_FORM_ENTRY: Handle = "vmentry";
    }
    pub MEMBER_NAME = "java/lang/invoke/MemberName" {}
    pub CALL_SITE = "java/lang/invoke/CallSite" {
        field CALL_SITE_TARGET: Handle = "target";
    }
}
