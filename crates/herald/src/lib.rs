//! Tells others of a run: notices for people, and traces for their collectors.
