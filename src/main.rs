fn main() -> std::process::ExitCode {
    starvelab::cli::main()
}
