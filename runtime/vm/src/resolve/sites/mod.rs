//! The call sites that `javac` writes, linked to a plain static method with no method handle in between.
//!
//! The method is a [bridge](super::bridge) that the VM writes, or belongs to a class that the JDK spun, now or in an earlier run.
//! Whatever is unusual about a site makes it [`Stop::Declined`]: the JDK then links it, and raises its own errors.

mod concat;
mod lambda;
mod record;
mod spun;
mod type_switch;

use tubruk_classfile::{Constant, HandleKind, MethodDescriptor, Mutf8};

pub use spun::note_spun_class;

use super::Call;
use super::dynamic::accessible_type;
use super::kept::is_jdk_standard;
use crate::{ClassRef, Result, Thread, Thrown};

struct Site {
    host: ClassRef,
    name: &'static Mutf8,
    descriptor: &'static Mutf8,
    /// The indexes of the static arguments.
    arguments: Vec<u16>,
}

enum Stop {
    Declined,
    Thrown(Thrown),
}

impl From<Thrown> for Stop {
    fn from(thrown: Thrown) -> Self {
        Self::Thrown(thrown)
    }
}

type Attempt<T> = std::result::Result<T, Stop>;

fn require(condition: bool) -> Attempt<()> {
    if condition { Ok(()) } else { Err(Stop::Declined) }
}

/// Links a site by running its bootstrap method.
type ByJdk<'a> = &'a dyn Fn(&mut Thread) -> Result<Call>;

struct Bootstrap {
    class: &'static str,
    name: &'static str,
    /// The descriptor from the third parameter on.
    rest: &'static str,
    link: fn(&mut Thread, &Site, ByJdk) -> Attempt<Call>,
}

const FIRST_PARAMETERS: &[u8] = b"(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;";
const ANY_ARGUMENTS: &str = "Ljava/lang/invoke/MethodType;[Ljava/lang/Object;)Ljava/lang/invoke/CallSite;";

const BOOTSTRAPS: [Bootstrap; 5] = [
    Bootstrap {
        class: "java/lang/invoke/LambdaMetafactory",
        name: "metafactory",
        rest: "Ljava/lang/invoke/MethodType;Ljava/lang/invoke/MethodType;Ljava/lang/invoke/MethodHandle;\
            Ljava/lang/invoke/MethodType;)Ljava/lang/invoke/CallSite;",
        link: |thread, site, by_jdk| lambda::link(thread, site, "metafactory", by_jdk),
    },
    Bootstrap {
        class: "java/lang/invoke/LambdaMetafactory",
        name: "altMetafactory",
        rest: ANY_ARGUMENTS,
        link: |thread, site, by_jdk| lambda::link(thread, site, "altMetafactory", by_jdk),
    },
    Bootstrap {
        class: "java/lang/invoke/StringConcatFactory",
        name: "makeConcatWithConstants",
        rest: "Ljava/lang/invoke/MethodType;Ljava/lang/String;[Ljava/lang/Object;)Ljava/lang/invoke/CallSite;",
        link: |thread, site, _| concat::link(thread, site),
    },
    Bootstrap {
        class: "java/lang/runtime/ObjectMethods",
        name: "bootstrap",
        rest: "Ljava/lang/invoke/TypeDescriptor;Ljava/lang/Class;Ljava/lang/String;[Ljava/lang/invoke/MethodHandle;)\
            Ljava/lang/Object;",
        link: |thread, site, _| record::link(thread, site),
    },
    Bootstrap {
        class: "java/lang/runtime/SwitchBootstraps",
        name: "typeSwitch",
        rest: ANY_ARGUMENTS,
        link: type_switch::link,
    },
];

pub(super) fn link(
    thread: &mut Thread,
    host: ClassRef,
    bootstrap: u16,
    (name, descriptor): (&'static Mutf8, &'static Mutf8),
    by_jdk: ByJdk,
) -> Result<Call> {
    let bootstrap = host.file().bootstrap_method(bootstrap);
    let site = Site { host, name, descriptor, arguments: bootstrap.arguments().collect() };
    match site.link(thread, bootstrap.handle, by_jdk) {
        Ok(call) => Ok(call),
        Err(Stop::Declined) => by_jdk(thread),
        Err(Stop::Thrown(thrown)) => Err(thrown),
    }
}

impl Site {
    fn link(&self, thread: &mut Thread, handle: u16, by_jdk: ByJdk) -> Attempt<Call> {
        let file = self.host.file();
        let Constant::MethodHandle { kind: HandleKind::InvokeStatic, member } = file.constant(handle) else {
            return Err(Stop::Declined);
        };
        let method = file.member_ref(member);
        let (class, rest) =
            (file.class_name(method.class), method.descriptor.as_bytes().strip_prefix(FIRST_PARAMETERS));
        let is_meant =
            |it: &&Bootstrap| method.name == it.name && class == it.class && rest == Some(it.rest.as_bytes());
        let bootstrap = BOOTSTRAPS.iter().find(is_meant).ok_or(Stop::Declined)?;
        require(!method.is_interface && is_jdk_standard())?;
        // A program's own loader can see which classes it is asked for.
        if self.host.loader.domain.is_unloadable {
            super::class(thread, self.host, method.class)?;
            self.types(thread, method.descriptor)?;
        }
        (bootstrap.link)(thread, self, by_jdk)
    }

    fn constants(&self) -> impl Iterator<Item = Constant<'static>> {
        self.arguments.iter().map(|&index| self.host.file().constant(index))
    }

    /// Loads the parameter types and the return type, as making a `MethodType` would.
    fn types(&self, thread: &mut Thread, descriptor: &Mutf8) -> Result<Vec<ClassRef>> {
        let descriptor = MethodDescriptor::new(descriptor);
        let types = descriptor.parameters().chain([descriptor.return_type()]);
        types.map(|field_type| accessible_type(thread, self.host, field_type)).collect()
    }
}
