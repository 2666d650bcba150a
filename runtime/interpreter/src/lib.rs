//! The register form of bytecode and the handlers that run it.
