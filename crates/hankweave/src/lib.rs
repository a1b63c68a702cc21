//! A Lanework run as Hankweave's users expect to see it.
