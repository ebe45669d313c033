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

    pixfuse::WarmOptions options;
    options.progress = [](std::size_t done, std::size_t total) {
        if (done * 20 / total != (done - 1) * 20 / total)
            std::cout << "compiled " << done << " of " << total << std::endl;
    };
    CLI::App* warm =
        app.add_subcommand("warm", "Compile the common kernels, or a recorded run's, into the kernel cache");
    warm->add_option("--arch", options.architecture,
                     "The GPU's architecture, such as 87; by default this machine's");
    warm->add_option("--cuda", options.cuda_version,
                     "The major version of CUDA to compile with, 12 or 13; by default this machine's");
    warm->add_option("--from", options.recording, "The PIXFUSE_CACHE_DIR of an earlier run")
        ->check(CLI::ExistingDirectory);
    warm->callback([&options] {
        const std::size_t added = pixfuse::warm_cache(options);
        std::cout << added << " kernels added\n";
    });
    CLI11_PARSE(app, argc, argv);
    return 0;
} catch (const std::exception& error) {
    std::cerr << "pixfuse: " << error.what() << '\n';
    return 1;
}
