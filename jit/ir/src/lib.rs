//! SSA built from bytecode, and the passes over it.
