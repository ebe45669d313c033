#include <CLI/CLI.hpp>
#include <iostream>
#include <pixfuse/pixfuse.hpp>

int main(int argc, char** argv) try {
    CLI::App app("Fused image arithmetic on CUDA GPUs and CPUs", "pixfuse");
    app.set_version_flag("--version", pixfuse::version());
    app.require_subcommand(1);
    app.add_subcommand("info", "Show the devices, the libraries found and the kernel cache")->callback([] {
        std::cout << pixfuse::describe_system();
    });
    CLI11_PARSE(app, argc, argv);
    return 0;
} catch (const std::exception& error) {
    std::cerr << "pixfuse: " << error.what() << '\n';
    return 1;
}
