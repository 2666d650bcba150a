//! A few calls within the class library are linked to a stand-in, which spares the callee's work where it can.
//!
//! A stand-in is the method of a [bridge](super::bridge). It is native, named `Holder$$Site.call` after the callee's
//! class, and takes any receiver as its first argument. It calls the callee when it cannot do without.

use std::sync::OnceLock;

use tubruk_classfile::{Kind, Mutf8};

use super::Call;
use super::bridge::{Bridge, op};
use super::kept::is_jdk_standard;
use crate::{ClassRef, MethodRef, Result, Thread};

/// The class of each callee, and its name. The calls that matter are all in the same package as their callee.
const CALLEES: [(&str, &str); 8] = [
    ("java/lang/invoke/InvokerBytecodeGenerator", "generateCustomizedCode"),
    ("java/lang/invoke/ClassSpecializer$Factory", "generateConcreteSpeciesCodeFile"),
    ("java/lang/invoke/MethodHandleImpl$BindCaller", "generateInvokerTemplate"),
    ("java/lang/reflect/ProxyGenerator", "generateProxyClass"),
    ("jdk/internal/reflect/MethodHandleAccessorFactory", "newMethodAccessor"),
    ("jdk/internal/reflect/MethodHandleAccessorFactory", "newConstructorAccessor"),
    ("jdk/internal/reflect/DirectMethodHandleAccessor", INVOKE),
    ("jdk/internal/reflect/DirectConstructorHandleAccessor", INVOKE),
];

/// The method in which a reflection accessor calls its handle.
const INVOKE: &str = "invokeImpl";

pub(super) fn replace(thread: &mut Thread, from: ClassRef, call: Call) -> Result<Call> {
    let (callee, holder) = (call.method, call.method.holder());
    let is_callee = |&(class, name): &(&str, &str)| holder.name() == class && callee.name() == name;
    let may_be_listed = !callee.is_public() && from.loader.is_boot() && from.shares_package_with(holder);
    if !may_be_listed || !CALLEES.iter().any(is_callee) || !is_jdk_standard() {
        return Ok(call);
    }
    let descriptor = static_descriptor(callee);
    // Accessors of caller-sensitive methods, which alone are told the caller, always have their handle.
    if callee.name() == INVOKE && descriptor.ends_with(b"Ljava/lang/Class;)Ljava/lang/Object;") {
        return Ok(call);
    }
    let new_bridge = || Bridge::new(holder, Mutf8::new(&descriptor));
    let native = new_bridge().define(thread, holder)?;
    if callee.name() != INVOKE {
        return Ok(Call::direct(native));
    }
    let target = holder.fields.iter().find(|field| field.name() == "target").expect("an accessor has a handle");
    let mut bridge = new_bridge();
    bridge.load(bridge.parameters[0]).get_field(target);
    bridge.skip_if(op::IFNULL, |bridge| bridge.load_parameters().call(callee).op(op::ARETURN));
    // Within a continuation the VM must not make the call. There this gives an accessor that has its handle.
    let own = holder.descriptor();
    let exchange =
        Bridge::new(holder, Mutf8::new(&[b"(", &own[..], b")", &own[..]].concat())).define(thread, holder)?;
    let (other, rest) =
        (bridge.load(bridge.parameters[0]).call(exchange).store(Kind::Reference), bridge.parameters[1..].to_vec());
    bridge.load(other).skip_if(op::IFNULL, |bridge| {
        rest.into_iter().fold(bridge.load(other), Bridge::load).call(callee).op(op::ARETURN)
    });
    bridge.load_parameters().call(native).op(op::ARETURN);
    bridge.define(thread, holder).map(Call::direct)
}

fn static_descriptor(method: MethodRef) -> Vec<u8> {
    let receiver = if method.is_static() { Vec::new() } else { method.holder().descriptor() };
    [b"(", &receiver[..], &method.descriptor().as_bytes()[1..]].concat()
}

/// The subclass of a reflection accessor whose instances start without a handle. Its two fields are for the `Method` or
/// `Constructor`, and for a count of calls.
pub fn lazy_accessor_class(thread: &mut Thread, accessor: ClassRef, cell: &OnceLock<ClassRef>) -> Result<ClassRef> {
    if let Some(class) = cell.get() {
        return Ok(class);
    }
    let mut bridge = Bridge::new(accessor, Mutf8::new(b"()V"));
    bridge.extend_neighbour(&[["member", "Ljava/lang/Object;"], ["calls", "I"]]);
    let class = bridge.define(thread, accessor)?.holder();
    Ok(cell.get_or_init(|| class))
}
