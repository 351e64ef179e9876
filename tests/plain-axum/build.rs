//! Copies the body of each handler in these lessons to a file of its own, as a reader would paste it.

#![allow(clippy::disallowed_methods, reason = "a build script has no workers")]

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let out = env::var("OUT_DIR").expect("cargo sets it");
    for folder in ["../../src/lessons/orders", "../../src/lessons/faults"] {
        println!("cargo::rerun-if-changed={folder}");
        for file in fs::read_dir(folder)? {
            for handler in fs::read_to_string(file?.path())?.split("\npub async fn ").skip(1) {
                let (name, _) = handler.split_once('(').expect("parameters");
                let (start, end) = handler.find("{\n").zip(handler.find("\n}")).expect("a body");
                fs::write(Path::new(&out).join(name), &handler[start..end + 2])?;
            }
        }
    }
    Ok(())
}
