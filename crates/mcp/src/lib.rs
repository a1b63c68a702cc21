//! Runs as the tools of a Model Context Protocol server.
