//! The objects that stand for fields, methods, constructors, parameters and record components.
//!
//! A member's `slot` is its position in the class file.

use tubruk_classfile::{self as classfile, ClassFile, FieldType, MethodDescriptor, Mutf8, access};
use tubruk_vm::class::Signature;
use tubruk_vm::known::{CLASS, KnownClass, KnownField};
use tubruk_vm::object::{allocate, string};
use tubruk_vm::{Class, ClassRef, FieldRef, Handle, MethodRef, Result, Thread, known};

use super::{constant_pool, optional_bytes, optional_string};

known! {
    FIELD = "java/lang/reflect/Field" {
        field FIELD_TYPE: Handle = "type";
        field FIELD_NAME: Handle = "name";
        field FIELD_IS_TRUSTED: u8 = "trustedFinal";
    }
    METHOD = "java/lang/reflect/Method" {
        field METHOD_NAME: Handle = "name";
        field METHOD_RETURN_TYPE: Handle = "returnType";
        field METHOD_ANNOTATION_DEFAULT: Handle = "annotationDefault";
    }
    CONSTRUCTOR = "java/lang/reflect/Constructor" {}
    PARAMETER = "java/lang/reflect/Parameter" {
        field PARAMETER_NAME: Handle = "name";
        field PARAMETER_MODIFIERS: i32 = "modifiers";
        field PARAMETER_EXECUTABLE: Handle = "executable";
        field PARAMETER_INDEX: i32 = "index";
    }
    COMPONENT = "java/lang/reflect/RecordComponent" {
        field COMPONENT_CLASS: Handle = "clazz";
        field COMPONENT_NAME: Handle = "name";
        field COMPONENT_TYPE: Handle = "type";
        field COMPONENT_ACCESSOR: Handle = "accessor";
        field COMPONENT_SIGNATURE: Handle = "signature";
        field COMPONENT_ANNOTATIONS: Handle = "annotations";
        field COMPONENT_TYPE_ANNOTATIONS: Handle = "typeAnnotations";
    }
}

/// The fields that `Field`, `Method` and `Constructor` each declare.
struct MemberClass {
    class: &'static KnownClass,
    holder: KnownField<Handle>,
    slot: KnownField<i32>,
    modifiers: KnownField<i32>,
    signature: KnownField<Handle>,
    annotations: KnownField<Handle>,
}

/// The fields that `Method` and `Constructor` each declare.
struct ExecutableClass {
    member: MemberClass,
    parameter_types: KnownField<Handle>,
    exception_types: KnownField<Handle>,
    parameter_annotations: KnownField<Handle>,
}

static FIELDS: MemberClass = MemberClass::new(&FIELD);
static METHODS: ExecutableClass = ExecutableClass::new(&METHOD);
static CONSTRUCTORS: ExecutableClass = ExecutableClass::new(&CONSTRUCTOR);

impl MemberClass {
    const fn new(class: &'static KnownClass) -> Self {
        Self {
            class,
            holder: KnownField::new(class, "clazz"),
            slot: KnownField::new(class, "slot"),
            modifiers: KnownField::new(class, "modifiers"),
            signature: KnownField::new(class, "signature"),
            annotations: KnownField::new(class, "annotations"),
        }
    }

    fn create(
        &self,
        thread: &mut Thread,
        (holder, index, flags): (ClassRef, u16, u16),
        signature: Option<&Mutf8>,
        annotations: Option<&[u8]>,
    ) -> Result<Handle> {
        thread.keep(holder);
        let object = self.class.allocate(thread)?;
        self.holder.set(object, holder.mirror());
        self.slot.set(object, index.into());
        self.modifiers.set(object, flags.into());
        self.signature.set(object, optional_string(thread, signature)?);
        self.annotations.set(object, optional_bytes(thread, annotations)?);
        Ok(object)
    }

    fn position(&self, thread: &Thread, object: Handle) -> (ClassRef, usize) {
        let holder = self.holder.get(thread, object).expect("a member has a class");
        (Class::of_mirror(holder), self.slot.get(object) as usize)
    }
}

impl ExecutableClass {
    const fn new(class: &'static KnownClass) -> Self {
        Self {
            member: MemberClass::new(class),
            parameter_types: KnownField::new(class, "parameterTypes"),
            exception_types: KnownField::new(class, "exceptionTypes"),
            parameter_annotations: KnownField::new(class, "parameterAnnotations"),
        }
    }

    fn of(object: Handle) -> &'static Self {
        if METHOD.has_instance(object) { &METHODS } else { &CONSTRUCTORS }
    }
}

fn type_mirror(thread: &mut Thread, from: ClassRef, field_type: FieldType) -> Result<Handle> {
    from.loader.load_type(thread, field_type).map(Class::mirror)
}

/// A new `Field`.
pub fn field_object(thread: &mut Thread, field: FieldRef) -> Result<Handle> {
    let (holder, declared) = (field.holder(), field.declaration());
    let position = (holder, field.index, field.flags);
    let object = FIELDS.create(thread, position, declared.signature(), declared.raw_annotations())?;
    FIELD_NAME.set(object, string::intern_mutf8(thread, field.name())?);
    FIELD_TYPE.set(object, type_mirror(thread, holder, FieldType::new(field.descriptor()))?);
    FIELD_IS_TRUSTED.set(object, field.is_trusted_final().into());
    Ok(object)
}

/// A new `Method` or `Constructor`.
pub fn method_object(thread: &mut Thread, method: MethodRef) -> Result<Handle> {
    let (holder, declared) = (method.holder(), method.declaration());
    let class = if method.is_constructor() { &CONSTRUCTORS } else { &METHODS };
    let position = (holder, method.index, declared.flags());
    let object = class.member.create(thread, position, declared.signature(), declared.raw_annotations())?;
    let descriptor = MethodDescriptor::new(method.descriptor());
    let parameters: Vec<_> = descriptor.parameters().collect();
    let types = allocate::array_from(thread, CLASS.loaded(), parameters, |thread, it| type_mirror(thread, holder, it))?;
    class.parameter_types.set(object, types);
    if !method.is_constructor() {
        METHOD_NAME.set(object, string::intern_mutf8(thread, method.name())?);
        METHOD_RETURN_TYPE.set(object, type_mirror(thread, holder, descriptor.return_type())?);
        METHOD_ANNOTATION_DEFAULT.set(object, optional_bytes(thread, declared.raw_annotation_default())?);
    }
    let exception = |thread: &mut Thread, index| holder.loader.load(thread, holder.file().class_name(index));
    let mirror = |thread: &mut Thread, index| exception(thread, index).map(Class::mirror);
    class.exception_types.set(object, allocate::array_from(thread, CLASS.loaded(), declared.exceptions(), mirror)?);
    class.parameter_annotations.set(object, optional_bytes(thread, declared.raw_parameter_annotations())?);
    Ok(object)
}

/// The field that a `Field` stands for.
pub fn field_of(thread: &Thread, object: Handle) -> FieldRef {
    let (holder, slot) = FIELDS.position(thread, object);
    &holder.fields[slot]
}

/// The method that a `Method` or `Constructor` stands for.
pub fn method_of(thread: &Thread, object: Handle) -> MethodRef {
    let (holder, slot) = ExecutableClass::of(object).member.position(thread, object);
    &holder.methods[slot]
}

pub fn parameter_types(thread: &Thread, executable: Handle) -> Vec<ClassRef> {
    let types = ExecutableClass::of(executable).parameter_types.get(thread, executable);
    types.iter().flat_map(|types| types.references(thread)).flatten().map(Class::of_mirror).collect()
}

pub fn declared_fields(thread: &mut Thread, class: ClassRef, public_only: bool) -> Result<Handle> {
    class.link(thread)?;
    let fields: Vec<_> = class.fields.iter().filter(|it| !public_only || it.flags & access::PUBLIC != 0).collect();
    let element = FIELD.get(thread)?;
    allocate::array_from(thread, element, fields, field_object)
}

pub fn declared_methods(thread: &mut Thread, class: ClassRef, public_only: bool) -> Result<Handle> {
    executables(thread, class, public_only, &METHOD, |it| !it.is_constructor() && !it.is_class_initializer())
}

pub fn declared_constructors(thread: &mut Thread, class: ClassRef, public_only: bool) -> Result<Handle> {
    executables(thread, class, public_only, &CONSTRUCTOR, |it| it.is_constructor())
}

fn executables(
    thread: &mut Thread,
    class: ClassRef,
    public_only: bool,
    element: &KnownClass,
    is_wanted: fn(MethodRef) -> bool,
) -> Result<Handle> {
    class.link(thread)?;
    let methods: Vec<_> =
        class.methods.iter().filter(|&it| (!public_only || it.is_public()) && is_wanted(it)).collect();
    let element = element.get(thread)?;
    allocate::array_from(thread, element, methods, method_object)
}

pub fn record_components(thread: &mut Thread, class: ClassRef) -> Result<Option<Handle>> {
    let Some(components) = class.try_file().and_then(ClassFile::record_components) else { return Ok(None) };
    let element = COMPONENT.get(thread)?;
    allocate::array_from(thread, element, components, |thread, it| component_object(thread, class, it)).map(Some)
}

fn component_object(thread: &mut Thread, class: ClassRef, component: classfile::RecordComponent) -> Result<Handle> {
    let object = COMPONENT.allocate(thread)?;
    COMPONENT_CLASS.set(object, class.mirror());
    COMPONENT_NAME.set(object, string::intern_mutf8(thread, component.name())?);
    COMPONENT_TYPE.set(object, type_mirror(thread, class, FieldType::new(component.descriptor()))?);
    let getter = [b"()", component.descriptor().as_bytes()].concat();
    let accessor = class.find_method(Signature::new(component.name(), Mutf8::new(&getter)));
    let accessor = accessor.filter(|it| !it.is_static()).map(|it| method_object(thread, it)).transpose()?;
    COMPONENT_ACCESSOR.set(object, accessor);
    COMPONENT_SIGNATURE.set(object, optional_string(thread, component.signature())?);
    COMPONENT_ANNOTATIONS.set(object, optional_bytes(thread, component.raw_annotations())?);
    COMPONENT_TYPE_ANNOTATIONS.set(object, optional_bytes(thread, component.raw_type_annotations())?);
    Ok(object)
}

pub fn parameters(thread: &mut Thread, executable: Handle) -> Result<Option<Handle>> {
    let method = method_of(thread, executable);
    let Some(parameters) = method.declaration().parameters() else { return Ok(None) };
    let element = PARAMETER.get(thread)?;
    let create = |thread: &mut Thread, (index, parameter): (usize, classfile::Parameter)| {
        let object = PARAMETER.allocate(thread)?;
        if parameter.name_index != 0 {
            let entry = constant_pool::Entry::new(thread, method.holder(), parameter.name_index.into())?;
            PARAMETER_NAME.set(object, constant_pool::text(thread, entry)?);
        }
        PARAMETER_MODIFIERS.set(object, parameter.flags.into());
        PARAMETER_EXECUTABLE.set(object, executable);
        PARAMETER_INDEX.set(object, index as i32);
        Ok(object)
    };
    allocate::array_from(thread, element, parameters.enumerate(), create).map(Some)
}

pub fn method_type_annotations(thread: &mut Thread, executable: Handle) -> Result<Option<Handle>> {
    optional_bytes(thread, method_of(thread, executable).declaration().raw_type_annotations())
}

pub fn field_type_annotations(thread: &mut Thread, field: Handle) -> Result<Option<Handle>> {
    optional_bytes(thread, field_of(thread, field).declaration().raw_type_annotations())
}
