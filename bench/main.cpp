#include <dlfcn.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <map>
#include <optional>
#include <regex>
#include <sstream>

#include "bench.hpp"

namespace {

namespace pf = pixfuse;
using pf::bench::Case;

const std::map<std::string, pf::Size>& named_sizes() {
    static const std::map<std::string, pf::Size> sizes{
        {"128", {128, 128}}, {"1080p", {1920, 1080}}, {"4k", {3840, 2160}}, {"8k", {7680, 4320}}};
    return sizes;
}

std::string row_key(const Case& which, pf::Size size) {
    std::ostringstream key;
    key << which.name << ',' << size.width << ',' << size.height;
    return key.str();
}

/// Under each row's case, width and height, the least of its columns whose names end in `_us`.
void read_peers(const std::string& path, std::map<std::string, double>& times) {
    std::ifstream file(path);
    std::vector<std::string> names;
    for (std::string line; std::getline(file, line);) {
        std::istringstream row(line);
        std::vector<std::string> cells;
        for (std::string cell; std::getline(row, cell, ',');) cells.push_back(cell);
        if (names.empty()) names = cells;
        for (std::size_t column = 3; column < std::min(cells.size(), names.size()); ++column) {
            const double time = std::strtod(cells[column].c_str(), nullptr);
            if (!names[column].ends_with("_us") || time == 0) continue;
            double& least = times[cells[0] + ',' + cells[1] + ',' + cells[2]];
            least = least == 0 ? time : std::min(least, time);
        }
    }
}

double rounded(double value) {
    return std::round(value * 100) / 100;
}

class GeometricMean {
public:
    void add(double ratio) {
        logarithms_ += std::log(ratio);
        ++count_;
    }
    int count() const { return count_; }
    double value() const { return std::exp(logarithms_ / count_); }

private:
    double logarithms_ = 0;
    int count_ = 0;
};

/// A run of the benchmark. On a CPU the peer runs beside us; on a GPU its times are the recorded ones.
struct Run {
    pf::Stream stream;
    std::regex wanted;
    pf::bench::Bandwidth bandwidth{};
    std::map<std::string, double> recorded;
    std::ofstream csv;
    bool has_failed = false;

    bool on_cpu() const { return !stream.device().is_cuda(); }

    double limit(const Case& which, pf::Size size) const {
        const double rate =
            which.layout >= Case::host_inputs && !on_cpu() ? bandwidth.pinned : bandwidth.device;
        return static_cast<double>(size.area()) * which.bytes_per_pixel / rate +
               pf::bench::launch_microseconds;
    }

    void call_cases(pf::Size size) const {
        for (const Case& which : pf::bench::cases()) {
            if (!std::regex_search(which.name, wanted)) continue;
            pf::bench::Buffers set = pf::bench::make_buffers(which, size, stream);
            which.call(set, stream);
        }
    }

    /// A case that fails does not cost the others their run.
    std::optional<pf::bench::Measurement> measure_or_report(const Case& which, pf::Size size) {
        try {
            return pf::bench::measure(which, size, stream);
        } catch (const std::exception& error) {
            std::printf("%-32s FAILED: %s\n", which.name.c_str(), error.what());
            has_failed = true;
            return {};
        }
    }

    void time_cases(pf::Size size) {
        std::printf("\n%-32s %8s %9s %9s %7s %9s %8s%s\n", to_string(size).c_str(), "launches", "us", "limit",
                    "/limit", "peer", "speed-up", on_cpu() ? "" : "       NPP speed-up");
        GeometricMean over_limit;
        GeometricMean speed_up;
        for (const Case& which : pf::bench::cases()) {
            if (!std::regex_search(which.name, wanted)) continue;
            const auto measured = measure_or_report(which, size);
            if (!measured) continue;
            const auto [time, launches, beside] = *measured;
            const double least = limit(which, size);
            const double peer = on_cpu() ? beside : recorded[row_key(which, size)];
            std::printf("%-32s %8d %9.1f %9.1f %7.2f", which.name.c_str(), static_cast<int>(launches), time,
                        least, time / least);
            if (peer > 0) std::printf(" %9.1f %8.2f", peer, peer / time);
            if (!on_cpu() && beside > 0)
                std::printf(" %*.1f %8.2f", peer > 0 ? 9 : 28, beside, beside / time);
            std::printf("\n");
            std::fflush(stdout);
            csv << row_key(which, size) << ',' << which.bytes_per_pixel << ',' << launches << ','
                << rounded(time) << ',' << rounded(least);
            if (on_cpu() && peer > 0) csv << ',' << rounded(peer) << ',' << rounded(peer / time);
            if (!on_cpu()) csv << ',';
            if (!on_cpu() && beside > 0) csv << rounded(beside);
            csv << (on_cpu() && peer == 0 ? ",,\n" : "\n");
            if (!which.is_single_operation()) continue;
            over_limit.add(time / least);
            if (peer > 0) speed_up.add(peer / time);
        }
        if (over_limit.count() == 0) return;
        std::printf("geometric mean of %2d single operations %31.2f", over_limit.count(), over_limit.value());
        if (speed_up.count() > 0) std::printf(" %18.2f", speed_up.value());
        std::printf("\n");
        if (on_cpu() && speed_up.count() > 0)
            csv << "geometric_mean," << size.width << ',' << size.height << ",,,,,,"
                << rounded(speed_up.value()) << '\n';
    }
};

void limit_openblas(int threads) {
    if (void* set = dlsym(RTLD_DEFAULT, "openblas_set_num_threads"))
        reinterpret_cast<void (*)(int)>(set)(threads);
}

}  // namespace

int main(int argc, char** argv) try {
    CLI::App app("Times pixfuse on the default device, beside the limit and OpenCV");
    std::vector<std::string> sizes{"4k"};
    std::string pattern;
    std::vector<std::string> peer_paths;
    std::string csv_path;
    int threads = tbb::info::default_concurrency();
    app.add_option("--sizes", sizes, "Image sizes")->delimiter(',')->check(CLI::IsMember(named_sizes()));
    app.add_option("--cases", pattern, "Only cases whose name has this regular expression");
    app.add_option("--peer", peer_paths, "Tables of other libraries' times")->check(CLI::ExistingFile);
    app.add_option("--csv", csv_path, "Also write the results to this file");
    app.add_option("--threads", threads, "The most CPU threads, for pixfuse and OpenCV alike")
        ->check(CLI::Range(1, 4096));
    bool sweeps = false;
    bool sweeps_imaging = false;
    bool first_calls = false;
    bool untimed = false;
    app.add_flag("--sweep", sweeps,
                 "Instead, time every element-wise operation and reduction in many types and layouts");
    app.add_flag("--sweep-imaging", sweeps_imaging,
                 "Instead, look for cliffs in the time of filters, resizes and warps");
    app.add_flag("--first-calls", first_calls,
                 "Instead, time first calls; set PIXFUSE_CACHE_DIR to an empty or a warm folder");
    app.add_flag("--untimed", untimed,
                 "Instead, only call each case, which records its kernels in the cache");
    CLI11_PARSE(app, argc, argv);

    if (!first_calls) setenv("PIXFUSE_KERNELS", "tuned", 0);
    const tbb::global_control thread_limit(tbb::global_control::max_allowed_parallelism, threads);
    limit_openblas(threads);
    const std::string opencv = pf::bench::set_up_cpu_opencv(threads);
    Run run{.wanted = std::regex(pattern)};
    for (const std::string& path : peer_paths) read_peers(path, run.recorded);
    if (!csv_path.empty()) run.csv.open(csv_path);
    if (!run.csv) throw std::runtime_error("can't write " + csv_path);
    if (first_calls) return pf::bench::time_first_calls(run.stream), 0;
    if (untimed) {
        for (const std::string& name : sizes) run.call_cases(named_sizes().at(name));
        return 0;
    }
    const auto wanted = [&](const std::string& name) { return std::regex_search(name, run.wanted); };
    if (sweeps_imaging)
        return pf::bench::sweep_imaging(wanted, named_sizes().at(sizes.front()), run.stream, run.csv), 0;
    if (sweeps) {
        return pf::bench::sweep(wanted, pf::bench::measure_bandwidth(run.stream.device()).device, run.stream,
                                run.csv),
               0;
    }
    run.csv << "case,width,height,bytes_per_pixel,launches,pixfuse_us,limit_us"
            << (run.on_cpu() ? ",opencv_us,speed_up\n" : ",npp_us\n");
    const pf::Device device = run.stream.device();
    run.bandwidth = pf::bench::measure_bandwidth(device);
    std::printf("%s: %s\ncopy %.0f GB/s", to_string(device).c_str(), describe(device).c_str(),
                run.bandwidth.device / 1e3);
    if (!run.on_cpu()) {
        std::printf(", pinned upload %.1f GB/s; the peer is the best of those recorded on an H100\n",
                    run.bandwidth.pinned / 1e3);
    } else if (opencv.empty()) {
        std::printf("; there is no peer, as this program was built without OpenCV\n");
    } else {
        std::printf("; the peer is OpenCV %s in this run\n", opencv.c_str());
    }

    for (const std::string& name : sizes) {
        const pf::Size size = named_sizes().at(name);
        run.time_cases(size);
        if (std::regex_search("convolution_methods", run.wanted))
            pf::bench::compare_convolutions(size, run.stream);
    }
    if (std::regex_search("gemm", run.wanted)) pf::bench::compare_gemm(run.stream);
    if (std::regex_search("network_input", run.wanted)) pf::bench::compare_network_input(run.stream);
    if (std::regex_search("adapter", run.wanted)) {
        pf::bench::compare_adapter(named_sizes().at("4k"), [&](const Case& which, pf::Size size) {
            return run.on_cpu() ? 0 : run.recorded[row_key(which, size)];
        });
    }
    return run.has_failed ? 1 : 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "bench: %s\n", error.what());
    return 1;
}
