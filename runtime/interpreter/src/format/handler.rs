//! The list of handlers. A family has one handler for each combination of its parameters.

macro_rules! choices {
    ($($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $choice:ident),* $(,)? })*) => {$(
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$doc])* $choice),* }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$choice),*];
        }
    )*};
}

choices! {
    Number { Int, Long, Float, Double }
    /// What a field or an array element holds. Floats move as their bits, so they count as `Int` and `Long`.
    Storage { Boolean, Byte, Char, Short, Int, Long, Reference }
    Operator { Add, Subtract, Multiply, Divide, Remainder, And, Or, Xor, ShiftLeft, ShiftRight, ShiftRightUnsigned }
    Relation { Equal, NotEqual, Less, GreaterOrEqual, Greater, LessOrEqual }
    /// References compare as `Long`. A float's suffix is what a comparison with NaN yields.
    Comparison { Int, IntImmediate, Long, LongImmediate, FloatLess, FloatGreater, DoubleLess, DoubleGreater }
    /// A backward branch also counts down the budget and polls.
    Direction { Forward, Backward }
    Access { Plain, Volatile }
    TypeTest { CheckCast, InstanceOf, ArrayStore }
    /// How a call finds its method. The first two take `Call` operands, and the rest `ProfiledCall` operands.
    Dispatch {
        Static,
        Special,
        Final,
        Virtual,
        Interface,
        /// `invokedynamic`: a static call with an appendix.
        Dynamic,
        /// A signature-polymorphic method: as `Dynamic`, but the receiver must not be null.
        Polymorphic,
    }
    /// How many argument slots a call lists.
    Arity { Zero, One, Two, Three, Four, Five, Many }
    /// Whether a method is static.
    Owner { Class, Instance }
    /// The intrinsic methods of `MethodHandle`: `invokeBasic` and the `linkTo` family.
    Linker { InvokeBasic, Static, Special, Virtual, Interface, Native }
}

macro_rules! handlers {
    ($($(#[$doc:meta])* $family:ident $(($($parameter:ident: $choice:ident),*))?,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Handler { $($(#[$doc])* $family $(($($choice),*))?,)* }

        enum Family { $($family,)* End }

        /// The index of each family's first handler.
        const FIRST: [usize; Family::End as usize + 1] = {
            let sizes = [$(1 $($(* $choice::ALL.len())*)?),*];
            let mut first = [0; Family::End as usize + 1];
            let mut family = 0;
            while family < sizes.len() {
                first[family + 1] = first[family] + sizes[family];
                family += 1;
            }
            first
        };

        impl Handler {
            pub const COUNT: usize = FIRST[Family::End as usize];

            #[inline(always)]
            pub const fn index(self) -> usize {
                match self {$(
                    Handler::$family $(($($parameter),*))? => {
                        let within = 0;
                        $($(let within = within * $choice::ALL.len() + $parameter as usize;)*)?
                        FIRST[Family::$family as usize] + within
                    }
                )*}
            }

            /// Every handler, in the order of their indices.
            #[allow(clippy::vec_init_then_push, reason = "families are added in loops")]
            pub fn all() -> Vec<Handler> {
                let mut all = Vec::with_capacity(Self::COUNT);
                $(handlers!(@each all, Handler::$family $(($($parameter),*))? $($(, $parameter: $choice)*)?);)*
                all
            }
        }
    };
    (@each $all:ident, $handler:expr) => { $all.push($handler) };
    (@each $all:ident, $handler:expr, $parameter:ident: $choice:ident $($rest:tt)*) => {
        for &$parameter in $choice::ALL { handlers!(@each $all, $handler $($rest)*) }
    };
}

handlers! {
    Move,
    Constant,
    WideConstant,
    /// Loads the reference in a root.
    Root,
    Binary(number: Number, operator: Operator),
    BinaryImmediate(number: Number, operator: Operator),
    Negate(number: Number),
    Convert(from: Number, to: Number),
    Narrow(storage: Storage),
    Compare(comparison: Comparison),

    Branch(comparison: Comparison, relation: Relation, direction: Direction),
    Jump(direction: Direction),
    /// An `iinc` and a backward jump.
    IncrementAndLoop,
    TableSwitch,
    LookupSwitch,
    Return(storage: Storage),
    ReturnConstant,
    Throw,

    ArrayLength,
    LoadElement(storage: Storage),
    /// For primitive elements. `Byte` also serves arrays of `boolean`.
    StoreElement(storage: Storage),
    GetField(storage: Storage, access: Access),
    PutField(storage: Storage, access: Access),
    GetStatic(storage: Storage, access: Access),
    PutStatic(storage: Storage, access: Access),

    New,
    NewArray,
    NewMultiArray,
    Test(test: TypeTest),
    /// Lets null through without resolving the class.
    UnresolvedTest(test: TypeTest),
    MonitorEnter,
    MonitorExit,
    LockMethod(owner: Owner),
    UnlockMethod,
    /// Leaves a monitor instruction or a return to the VM, in a method whose locking may be unbalanced. A method
    /// that may use the reserved part of the stack reports its returns likewise.
    TrackMonitors,

    Call(dispatch: Dispatch, arity: Arity),
    /// All that a call of `Object.<init>` does.
    InitializeObject,
    /// The body of `Object.<init>`.
    RegisterFinalizer,
    /// Calls a native method's function and returns.
    Native,
    /// As `Native`, but keeps the result and goes on to unlock.
    LockedNative,

    /// Asks the VM to rewrite the operation, then runs it.
    Resolve,
    /// Runs the guarded handler if this thread is initialising the operation's class, and else resolves again.
    GuardClass,
    /// As `GuardClass`, for the class of the method that is called.
    GuardMethod,
    /// Runs the guarded handler if the receiver implements the interface that the call names.
    GuardReceiver,

    // The rest are not operations: handlers and stubs jump to them, some with further arguments.
    /// `Test`, for targets that only the runtime can decide.
    SearchSupertypes(test: TypeTest),
    /// `(fault, a, b)`
    Fault,
    /// `(helper, a, b, next operation)`: completes an operation in the runtime.
    SlowPath,
    Unwind,
    /// Takes `(value, thrown)` in place of the operation and the slots, and returns them for a handler that has a frame.
    Leave,
    SlowEntry,
    /// Takes the loop's header as its operation.
    SlowLoop,
    /// Takes a `RebuiltFrame` as its operation.
    Resume,
    /// A method's entry, with the signature of Java code. It swaps the method and jumps.
    Link(linker: Linker),
}

impl Arity {
    pub fn of(slots: usize) -> Arity {
        Arity::ALL[slots.min(Arity::Many as usize)]
    }
}

impl Relation {
    pub fn holds(self, left: i32, right: i32) -> bool {
        match self {
            Relation::Equal => left == right,
            Relation::NotEqual => left != right,
            Relation::Less => left < right,
            Relation::GreaterOrEqual => left >= right,
            Relation::Greater => left > right,
            Relation::LessOrEqual => left <= right,
        }
    }
}
