#![allow(clippy::disallowed_methods, reason = "a build script has no workers")]

use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // `include_dir!` cannot tell Cargo which files it embeds.
    println!("cargo::rerun-if-changed=assets");
    println!("cargo::rerun-if-changed=scenarios");
    println!("cargo::rerun-if-changed=proto");

    // protox stands in for protoc, which `cargo install` does not bring.
    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler.include_source_info(true).open_file("starvelab/v1/reports.proto")?;
    let for_reflection = PathBuf::from(env::var("OUT_DIR")?).join("reports.bin");
    fs::write(for_reflection, compiler.encode_file_descriptor_set())?;
    tonic_prost_build::configure()
        .build_client(false)
        .compile_fds(compiler.file_descriptor_set())?;
    Ok(())
}
