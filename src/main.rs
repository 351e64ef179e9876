// A request makes a dozen small allocations, in the server and in the driver alike.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    starvelab::main()
}
