//! Parsing, checking and analysing class files. This crate knows no VM.
//!
//! [`ClassFile::parse`] checks the format and keeps the bytes with flat tables of offsets; every accessor is a view of
//! those bytes. [`Body`] decodes a method's instructions, and [`Blocks`], [`Liveness`] and [`ReferenceMap`] analyse it.
//! [`verify`] proves a class type-safe, asking the VM about other classes through [`Hierarchy`].

#![forbid(unsafe_code)]

pub mod access;
mod annotation;
mod attribute;
mod bytecode;
mod class;
mod code;
mod descriptor;
mod error;
mod flow;
mod format;
mod member;
mod null_pointer;
mod parse;
mod pool;
mod reader;
mod verify;

pub use annotation::Annotation;
pub use bytecode::{BinaryOp, Body, Condition, Instruction, InvokeKind, Shuffle, StackEffect, Switch};
pub use class::{BootstrapMethod, ClassFile, EnclosingMethod, InnerClass, RecordComponent, Version};
pub use code::{Code, Handler, LocalVariable};
pub use descriptor::{FieldType, Kind, MethodDescriptor, Parameters};
pub use error::{ParseError, ParseErrorKind};
pub use flow::{BitSet, Block, Blocks, Liveness, ReferenceMap, References, self_evident_statics};
pub use member::{Field, Method, Parameter};
pub use null_pointer::null_pointer_message;
pub use parse::ParseOptions;
pub use pool::{Constant, HandleKind, MemberRef, TextPlace};
pub use tubruk_mutf8::{Mutf8, Utf16};
pub use verify::{Hierarchy, VerifyFailure, verify};
