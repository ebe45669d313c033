#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <map>
#include <regex>

#include "bench.hpp"

namespace {

namespace pf = pixfuse;
using pf::bench::Case;

constexpr double launch_microseconds = 2;

const std::map<std::string, pf::Size>& named_sizes() {
    static const std::map<std::string, pf::Size> sizes{
        {"128", {128, 128}}, {"1080p", {1920, 1080}}, {"4k", {3840, 2160}}, {"8k", {7680, 4320}}};
    return sizes;
}

std::string row_key(const Case& which, pf::Size size) {
    return which.name + "," + std::to_string(size.width) + "," + std::to_string(size.height) + "," +
           std::to_string(which.bytes_per_pixel);
}

/// The last column of each row, under the columns before it.
std::map<std::string, double> read_peer(const std::string& path) {
    std::map<std::string, double> times;
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        const std::size_t comma = line.rfind(',');
        if (comma != std::string::npos)
            times[line.substr(0, comma)] = std::strtod(line.c_str() + comma + 1, nullptr);
    }
    return times;
}

}  // namespace

int main(int argc, char** argv) try {
    CLI::App app("Times pixfuse on the default device, beside the limit and OpenCV CUDA's recorded times");
    std::vector<std::string> sizes{"4k"};
    std::string pattern;
    std::string peer_path;
    std::string csv_path;
    app.add_option("--sizes", sizes, "Image sizes")->delimiter(',')->check(CLI::IsMember(named_sizes()));
    app.add_option("--cases", pattern, "Only cases whose name has this regular expression");
    app.add_option("--peer", peer_path, "A table of the peer's times")->check(CLI::ExistingFile);
    app.add_option("--csv", csv_path, "Also write the results to this file");
    CLI11_PARSE(app, argc, argv);

    const std::regex wanted(pattern);
    std::ofstream csv;
    if (!csv_path.empty()) csv.open(csv_path);
    if (!csv) throw std::runtime_error("can't write " + csv_path);
    csv << "case,width,height,bytes_per_pixel,launches,pixfuse_us,limit_us\n";
    const std::map<std::string, double> peer = read_peer(peer_path);
    const pf::Stream stream;
    const pf::bench::Bandwidth bandwidth = pf::bench::measure_bandwidth(stream.device());
    std::printf(
        "%s: %s\ncopy %.0f GB/s, pinned upload %.1f GB/s; the peer is OpenCV CUDA as recorded on an H100\n",
        to_string(stream.device()).c_str(), describe(stream.device()).c_str(), bandwidth.device / 1e3,
        bandwidth.pinned / 1e3);

    for (const std::string& name : sizes) {
        const pf::Size size = named_sizes().at(name);
        std::printf("\n%-24s %8s %9s %9s %7s %9s %8s\n", to_string(size).c_str(), "launches", "us", "limit",
                    "/limit", "peer", "speed-up");
        for (const Case& which : pf::bench::cases()) {
            if (!std::regex_search(which.name, wanted)) continue;
            const auto [time, launches] = pf::bench::measure(which, size, stream);
            const double rate = which.layout >= Case::host_inputs ? bandwidth.pinned : bandwidth.device;
            const double limit =
                static_cast<double>(size.area() * which.bytes_per_pixel) / rate + launch_microseconds;
            std::printf("%-24s %8d %9.1f %9.1f %7.2f", which.name.c_str(), static_cast<int>(launches), time,
                        limit, time / limit);
            if (const auto known = peer.find(row_key(which, size)); known != peer.end()) {
                std::printf(" %9.1f %8.2f", known->second, known->second / time);
            }
            std::printf("\n");
            std::fflush(stdout);
            csv << row_key(which, size) << ',' << launches << ',' << std::round(time * 100) / 100 << ','
                << std::round(limit * 100) / 100 << '\n';
        }
        if (std::regex_search("convolution_methods", wanted)) pf::bench::compare_convolutions(size, stream);
    }
    if (std::regex_search("gemm", wanted)) pf::bench::compare_gemm(stream);
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "bench: %s\n", error.what());
    return 1;
}
