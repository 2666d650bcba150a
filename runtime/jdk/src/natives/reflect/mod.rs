//! Core reflection: `java.lang.Class`, `java.lang.reflect` and `jdk.internal.reflect`.

mod array;
mod class;
mod constant_pool;
mod conversion;
mod invoke;
mod members;
mod nesting;

use tubruk_classfile::{Kind, Mutf8};
use tubruk_vm::object::{allocate, string};
use tubruk_vm::{ClassRef, Handle, Result, Thread, known};

pub(super) use class::name as class_name;
pub use members::{field_object, field_of, method_object, method_of, parameter_types};

use super::builtin::{natives, nothing};

natives! {
    "java/lang/Class" {
        "registerNatives" => nothing,
        "forName0" => class::for_name,
        "getPrimitiveClass" => class::primitive,
        "isInstance" => class::is_instance,
        "isAssignableFrom" => class::is_assignable_from,
        "isHidden" => |_: &mut Thread, class: ClassRef| Ok(class.is_hidden),
        "isRecord0" => |_: &mut Thread, class: ClassRef| Ok(class.is_record()),
        "initClassName" => class::name,
        "getSuperclass" => class::superclass,
        "getInterfaces0" => |thread: &mut Thread, class: ClassRef| mirrors(thread, class.interfaces),
        "getGenericSignature0" => class::generic_signature,
        "getRawAnnotations" => class::annotations,
        "getRawTypeAnnotations" => class::type_annotations,
        "getClassFileVersion0" => class::file_version,
        "getClassAccessFlagsRaw0" => class::access_flags,
        "desiredAssertionStatus0" => class::wants_assertions,
        "getConstantPool" => constant_pool::of_class,
        "getDeclaredFields0" => members::declared_fields,
        "getDeclaredMethods0" => members::declared_methods,
        "getDeclaredConstructors0" => members::declared_constructors,
        "getRecordComponents0" => members::record_components,
        "getEnclosingMethod0" => nesting::enclosing_method,
        "getDeclaringClass0" => nesting::declaring_class,
        "getDeclaredClasses0" => nesting::declared_classes,
        "getSimpleBinaryName0" => nesting::simple_name,
        "getNestHost0" => |thread: &mut Thread, class: ClassRef| class.nest_host(thread),
        "getNestMembers0" => nesting::nest_members,
        "getPermittedSubclasses0" => nesting::permitted_subclasses,
    }
    "java/lang/reflect/Array" {
        "getLength" => array::length,
        "get" => array::get,
        "getBoolean" => array::get_as(Kind::Boolean),
        "getByte" => array::get_as(Kind::Byte),
        "getChar" => array::get_as(Kind::Char),
        "getShort" => array::get_as(Kind::Short),
        "getInt" => array::get_as(Kind::Int),
        "getLong" => array::get_as(Kind::Long),
        "getFloat" => array::get_as(Kind::Float),
        "getDouble" => array::get_as(Kind::Double),
        "set" => array::set,
        "setBoolean" => array::set_from::<bool>(Kind::Boolean),
        "setByte" => array::set_from::<i8>(Kind::Byte),
        "setChar" => array::set_from::<u16>(Kind::Char),
        "setShort" => array::set_from::<i16>(Kind::Short),
        "setInt" => array::set_from::<i32>(Kind::Int),
        "setLong" => array::set_from::<i64>(Kind::Long),
        "setFloat" => array::set_from::<f32>(Kind::Float),
        "setDouble" => array::set_from::<f64>(Kind::Double),
        "newArray" => array::create,
        "multiNewArray" => array::create_nested,
    }
    "java/lang/reflect/Executable" {
        "getParameters0" => members::parameters,
        "getTypeAnnotationBytes0" => members::method_type_annotations,
    }
    "java/lang/reflect/Field" {
        "getTypeAnnotationBytes0" => members::field_type_annotations,
    }
    "jdk/internal/reflect/Reflection" {
        "getClassAccessFlags" => class::access_flags,
        "areNestMates" => |thread: &mut Thread, one: ClassRef, other: ClassRef| one.is_nestmate_of(thread, other),
    }
    "jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor" {
        "invoke0" => invoke::method,
    }
    "jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor" {
        "newInstance0" => invoke::constructor,
    }
    "jdk/internal/reflect/ConstantPool" {
        "getSize0" => constant_pool::size,
        "getTagAt0" => constant_pool::at(constant_pool::tag),
        "getClassAt0" => constant_pool::at(constant_pool::class),
        "getClassAtIfLoaded0" => constant_pool::at(constant_pool::loaded_class),
        "getClassRefIndexAt0" => constant_pool::at(constant_pool::class_index),
        "getMethodAt0" => constant_pool::at(constant_pool::method::<true>),
        "getMethodAtIfLoaded0" => constant_pool::at(constant_pool::method::<false>),
        "getFieldAt0" => constant_pool::at(constant_pool::field::<true>),
        "getFieldAtIfLoaded0" => constant_pool::at(constant_pool::field::<false>),
        "getMemberRefInfoAt0" => constant_pool::at(constant_pool::member_names),
        "getNameAndTypeRefIndexAt0" => constant_pool::at(constant_pool::name_and_type_index),
        "getNameAndTypeRefInfoAt0" => constant_pool::at(constant_pool::name_and_type),
        "getIntAt0" => constant_pool::at(constant_pool::number(Kind::Int)),
        "getLongAt0" => constant_pool::at(constant_pool::number(Kind::Long)),
        "getFloatAt0" => constant_pool::at(constant_pool::number(Kind::Float)),
        "getDoubleAt0" => constant_pool::at(constant_pool::number(Kind::Double)),
        "getStringAt0" => constant_pool::at(constant_pool::string),
        "getUTF8At0" => constant_pool::at(constant_pool::text),
    }
}

/// A `Class[]`.
fn mirrors(thread: &mut Thread, classes: &[ClassRef]) -> Result<Handle> {
    allocate::array_from(thread, known::CLASS.loaded(), classes, |_, class| Ok(class.mirror()))
}

fn optional_string(thread: &mut Thread, text: Option<&Mutf8>) -> Result<Option<Handle>> {
    text.map(|text| string::from_mutf8(thread, text)).transpose()
}

fn optional_bytes(thread: &mut Thread, bytes: Option<&[u8]>) -> Result<Option<Handle>> {
    bytes.map(|bytes| allocate::primitive_array(thread, Kind::Byte, bytes)).transpose()
}
