//! `include_dir!` cannot tell cargo that a file was added to a folder that it embeds.

fn main() {
    println!("cargo::rerun-if-changed=../../workflows");
    println!("cargo::rerun-if-changed=../../examples");
}
