fn main() {
    // `include_dir!` cannot tell Cargo which files it embeds.
    println!("cargo::rerun-if-changed=assets");
    println!("cargo::rerun-if-changed=scenarios");
}
