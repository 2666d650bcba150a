//! What records hold. Each kind has keys of its own. The numbers may change, as no build reads another's records.

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Kind {
            $($(#[$doc])* $kind,)*
        }

        impl Kind {
            pub const ALL: &[Kind] = &[$(Kind::$kind),*];

            /// For people, in the plural.
            pub fn name(self) -> &'static str {
                match self {
                    $(Kind::$kind => $name,)*
                }
            }
        }
    };
}

kinds! {
    // Start-up.
    BootImage = "boot images",
    Constants = "constant classes",

    // Classes.
    ClassFile = "class files",
    Proof = "verifications",
    Plan = "plans of loading",

    // Call sites.
    SiteClass = "classes of call sites",
    Form = "method-handle forms",
    GeneratedClass = "proxy and species classes",

    // The compiler.
    Code = "compiled methods",
    /// The versions of one class's methods.
    CodeList = "lists of compiled methods",
    Profile = "profiles",
    /// Says that a call has had several targets.
    Override = "overrides",

    // The cache itself.
    Report = "reports",
}
