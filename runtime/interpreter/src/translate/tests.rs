//! Translates methods of the JDK and checks the operations.
