//! What a program may write and read.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sandbox {}
