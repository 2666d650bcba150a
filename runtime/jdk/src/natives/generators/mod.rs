//! Stand-ins for the methods of the class library that spin classes: they answer from the cache, or put the work off.
//!
//! The VM links the library's calls of those methods to these natives.

mod accessors;
mod class_files;
mod forms;

use super::builtin::natives;

natives! {
    "java/lang/invoke/InvokerBytecodeGenerator$$Site" {
        "call" => forms::compile,
    }
    "java/lang/invoke/ClassSpecializer$Factory$$Site" {
        "call" => class_files::species,
    }
    "java/lang/invoke/MethodHandleImpl$BindCaller$$Site" {
        "call" => class_files::injected_invoker,
    }
    "java/lang/reflect/ProxyGenerator$$Site" {
        "call" => class_files::proxy,
    }
    "jdk/internal/reflect/MethodHandleAccessorFactory$$Site" {
        "call" "(Ljava/lang/reflect/Method;Z)Ljdk/internal/reflect/MethodAccessorImpl;" => accessors::for_method,
        "call" => accessors::for_constructor,
    }
    "jdk/internal/reflect/DirectMethodHandleAccessor$$Site" {
        "call" "(Ljdk/internal/reflect/DirectMethodHandleAccessor;)Ljdk/internal/reflect/DirectMethodHandleAccessor;"
            => accessors::exchange,
        "call" => accessors::invoke,
    }
    "jdk/internal/reflect/DirectConstructorHandleAccessor$$Site" {
        "call" "(Ljdk/internal/reflect/DirectConstructorHandleAccessor;)Ljdk/internal/reflect/DirectConstructorHandleAccessor;"
            => accessors::exchange,
        "call" => accessors::construct,
    }
}
