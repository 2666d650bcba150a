//! Classes, threads, monitors and frames.
