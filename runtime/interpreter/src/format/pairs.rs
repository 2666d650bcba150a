//! Handlers that run two adjacent operations, which saves the indirect jump between them.
//!
//! Only the first operation's handler changes. The second stays as it is, for branches and for its own slow paths.

use super::handler::Access::Plain;
use super::handler::Comparison::{Int, IntImmediate, LongImmediate};
use super::handler::Direction::Forward;
use super::handler::Handler::{self, *};
use super::handler::Relation::*;
use super::handler::{Arity, Dispatch, Number, Operator, Storage, TypeTest};

/// The operations that most often fall through to another.
pub const FIRSTS: &[Handler] = &[
    Move,
    Constant,
    GetField(Storage::Reference, Plain),
    GetField(Storage::Int, Plain),
    GetField(Storage::Boolean, Plain),
    GetStatic(Storage::Reference, Plain),
    GetStatic(Storage::Boolean, Plain),
    PutField(Storage::Reference, Plain),
    PutField(Storage::Int, Plain),
    ArrayLength,
    LoadElement(Storage::Reference),
    LoadElement(Storage::Byte),
    Binary(Number::Int, Operator::Add),
    BinaryImmediate(Number::Int, Operator::Add),
    BinaryImmediate(Number::Int, Operator::And),
    Test(TypeTest::CheckCast),
    Test(TypeTest::InstanceOf),
    Branch(IntImmediate, Equal, Forward),
    Branch(IntImmediate, NotEqual, Forward),
    Branch(LongImmediate, Equal, Forward),
    Branch(Int, GreaterOrEqual, Forward),
    Call(Dispatch::Static, Arity::One),
    Call(Dispatch::Static, Arity::Two),
    Call(Dispatch::Final, Arity::One),
    Call(Dispatch::Virtual, Arity::One),
    Call(Dispatch::Virtual, Arity::Two),
];

/// The operations that most often follow one.
pub const SECONDS: &[Handler] = &[
    Move,
    Constant,
    GetField(Storage::Reference, Plain),
    GetField(Storage::Int, Plain),
    PutField(Storage::Reference, Plain),
    PutField(Storage::Int, Plain),
    ArrayLength,
    LoadElement(Storage::Reference),
    LoadElement(Storage::Byte),
    Binary(Number::Int, Operator::Add),
    BinaryImmediate(Number::Int, Operator::Add),
    BinaryImmediate(Number::Int, Operator::And),
    Branch(IntImmediate, Equal, Forward),
    Branch(IntImmediate, NotEqual, Forward),
    Branch(LongImmediate, Equal, Forward),
    Branch(LongImmediate, NotEqual, Forward),
    Branch(Int, Less, Forward),
    Branch(Int, GreaterOrEqual, Forward),
    IncrementAndLoop,
    Return(Storage::Long),
    ReturnConstant,
    Call(Dispatch::Static, Arity::One),
    Call(Dispatch::Static, Arity::Two),
    Call(Dispatch::Final, Arity::One),
    Call(Dispatch::Final, Arity::Two),
    Call(Dispatch::Virtual, Arity::One),
    Call(Dispatch::Virtual, Arity::Two),
];

/// The pairs are numbered after the single handlers, by first and then by second.
pub const ALL_HANDLERS: usize = Handler::COUNT + FIRSTS.len() * SECONDS.len();
