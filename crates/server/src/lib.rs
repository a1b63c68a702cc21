//! The HTTP API, the dashboard that is built on it, and that dashboard as one page.
