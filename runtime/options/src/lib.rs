//! The command line of java, parsed.
