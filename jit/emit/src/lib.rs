//! The meaning of Java's operations in Cranelift IR.
