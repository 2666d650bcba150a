//! The heap, driven by a mock VM.

mod allocation;
mod classes;
mod cycles;
mod graphs;
mod limits;
mod model;
mod mutator;

const KB: usize = 1 << 10;
const MB: usize = 1 << 20;
