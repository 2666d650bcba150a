//! What the class library and native code ask of a VM.
