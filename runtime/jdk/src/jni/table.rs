//! The JNI function table.
//!
//! The functions that differ only by type stand together, in one order: object, the eight primitive types, void.

use std::mem::offset_of;
use std::sync::LazyLock;

use jni_sys::JNINativeInterface__24 as Interface;

use super::env::Register;
use super::methods::{Call, mode};
use super::variadic::trampoline;
use super::{arrays, buffers, classes, exceptions, fields, invocation, lookup, methods, objects, references, strings};

const PRIMITIVE_TYPES: usize = 8;
const FLOAT: usize = 7;
const DOUBLE: usize = 8;
const VOID: usize = 9;

struct Table([usize; size_of::<Interface>() / size_of::<usize>()]);

static TABLE: LazyLock<Table> = LazyLock::new(Table::new);

/// Gives the table to the threads to come.
pub fn publish() {
    tubruk_vm::native::JNI_FUNCTIONS.store(TABLE.0.as_ptr() as usize, std::sync::atomic::Ordering::Relaxed);
}

/// Sets the entries from `Name`, or from `Name + distance`, onwards.
macro_rules! put {
    ($table:ident; $($name:ident $(+ $distance:tt)? = $($function:expr),+;)*) => {$({
        let functions = [$($function as *const () as usize),+];
        let index = offset_of!(Interface, $name) / size_of::<usize>() $(+ $distance)?;
        $table.0[index..][..functions.len()].copy_from_slice(&functions);
    })*};
}

impl Table {
    fn new() -> Self {
        let mut table = Self([0; _]);
        table.put_singles();
        (0..=VOID).for_each(|position| match position {
            FLOAT => table.put_type::<f32>(position),
            DOUBLE => table.put_type::<f64>(position),
            _ => table.put_type::<u64>(position),
        });
        put! { table;
            GetBooleanField = fields::get_plain::<u8, b'Z'>, fields::get_plain::<i8, b'B'>, fields::get_plain::<u16, b'C'>,
                fields::get_plain::<i16, b'S'>, fields::get_plain::<i32, b'I'>, fields::get_plain::<i64, b'J'>,
                fields::get_plain::<f32, b'F'>, fields::get_plain::<f64, b'D'>;
        }
        for position in 0..PRIMITIVE_TYPES {
            put! { table;
                GetBooleanArrayElements + position = arrays::elements;
                ReleaseBooleanArrayElements + position = arrays::release_elements;
                GetBooleanArrayRegion + position = arrays::region;
                SetBooleanArrayRegion + position = arrays::set_region;
            }
        }
        table
    }

    fn put_type<R: Register>(&mut self, position: usize) {
        type Virtual<R> = Call<R, { mode::VIRTUAL }>;
        type Exact<R> = Call<R, { mode::NONVIRTUAL }>;
        type Static<R> = Call<R, { mode::STATIC }>;
        let calls = 3 * position;
        put! { self;
            CallObjectMethod + calls = trampoline::<Virtual<R>>, Virtual::<R>::with_list, Virtual::<R>::with_array;
            CallStaticObjectMethod + calls = trampoline::<Static<R>>, Static::<R>::with_list, Static::<R>::with_array;
            CallNonvirtualObjectMethod + calls =
                trampoline::<Exact<R>>, Exact::<R>::with_class_and_list, Exact::<R>::with_class_and_array;
        }
        if position != VOID {
            put! { self;
                GetObjectField + position = fields::get::<R>;
                SetObjectField + position = fields::set::<R>;
                GetStaticObjectField + position = fields::get::<R>;
                SetStaticObjectField + position = fields::set::<R>;
            }
        }
    }

    fn put_singles(&mut self) {
        type Construct = Call<u64, { mode::CONSTRUCT }>;
        put! { self;
            GetVersion = invocation::version;
            GetJavaVM = invocation::java_vm;

            DefineClass = classes::define_class;
            FindClass = classes::find_class;
            GetSuperclass = classes::superclass;
            IsAssignableFrom = classes::is_assignable_from;
            GetModule = classes::module;
            FromReflectedMethod = classes::from_reflected_method;
            FromReflectedField = classes::from_reflected_field;
            ToReflectedMethod = classes::to_reflected_method;
            ToReflectedField = classes::to_reflected_field;
            GetMethodID = methods::method_id::<false>;
            GetStaticMethodID = methods::method_id::<true>;
            GetFieldID = fields::field_id::<false>;
            GetStaticFieldID = fields::field_id::<true>;
            RegisterNatives = lookup::register_natives;
            UnregisterNatives = lookup::unregister_natives;

            Throw = exceptions::throw;
            ThrowNew = exceptions::throw_new;
            ExceptionOccurred = exceptions::occurred;
            ExceptionCheck = exceptions::check;
            ExceptionDescribe = exceptions::describe;
            ExceptionClear = exceptions::clear;
            FatalError = exceptions::fatal_error;

            EnsureLocalCapacity = references::ensure_capacity;
            PushLocalFrame = references::push_frame;
            PopLocalFrame = references::pop_frame;
            NewLocalRef = references::new_local;
            DeleteLocalRef = references::delete_local;
            NewGlobalRef = references::new_global::<false>;
            DeleteGlobalRef = references::delete_global::<false>;
            NewWeakGlobalRef = references::new_global::<true>;
            DeleteWeakGlobalRef = references::delete_global::<true>;
            GetObjectRefType = references::type_of;

            AllocObject = objects::allocate;
            NewObject = trampoline::<Construct>, Construct::with_list, Construct::with_array;
            GetObjectClass = objects::class_of;
            IsInstanceOf = objects::is_instance_of;
            IsSameObject = objects::is_same;
            IsVirtualThread = objects::is_virtual_thread;
            MonitorEnter = objects::monitor_enter;
            MonitorExit = objects::monitor_exit;

            NewString = strings::new;
            NewStringUTF = strings::new_utf;
            GetStringLength = strings::length;
            GetStringUTFLength = strings::utf_length;
            GetStringUTFLengthAsLong = strings::utf_length_as_long;
            GetStringChars = strings::chars;
            GetStringCritical = strings::chars;
            GetStringUTFChars = strings::utf_chars;
            ReleaseStringChars = strings::release;
            ReleaseStringCritical = strings::release;
            ReleaseStringUTFChars = strings::release;
            GetStringRegion = strings::region;
            GetStringUTFRegion = strings::utf_region;

            GetArrayLength = arrays::length;
            NewObjectArray = arrays::new_of_objects;
            GetObjectArrayElement = arrays::element;
            SetObjectArrayElement = arrays::set_element;
            NewBooleanArray = arrays::new_of_primitives::<b'Z'>;
            NewByteArray = arrays::new_of_primitives::<b'B'>;
            NewCharArray = arrays::new_of_primitives::<b'C'>;
            NewShortArray = arrays::new_of_primitives::<b'S'>;
            NewIntArray = arrays::new_of_primitives::<b'I'>;
            NewLongArray = arrays::new_of_primitives::<b'J'>;
            NewFloatArray = arrays::new_of_primitives::<b'F'>;
            NewDoubleArray = arrays::new_of_primitives::<b'D'>;
            GetPrimitiveArrayCritical = arrays::critical;
            ReleasePrimitiveArrayCritical = arrays::release_critical;

            NewDirectByteBuffer = buffers::new;
            GetDirectBufferAddress = buffers::address;
            GetDirectBufferCapacity = buffers::capacity;
        }
    }
}

#[test]
fn only_the_reserved_entries_are_empty() {
    let empty: Vec<_> = (0..TABLE.0.len()).filter(|&index| TABLE.0[index] == 0).collect();
    assert_eq!((TABLE.0.len(), empty), (236, vec![0, 1, 2, 3]));
}
