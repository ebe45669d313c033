#include "cuda/jit/disk_cache.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <pixfuse/diagnostics.hpp>

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <random>

#include "core/fail.hpp"
#include "core/os.hpp"
#include "cuda/jit/compiler.hpp"

namespace pixfuse::cuda {
namespace {

namespace fs = std::filesystem;
using detail::text;

constexpr std::string_view extension = ".pixfuse-kernel";
constexpr std::size_t digest_length = 32;
constexpr std::uintmax_t max_entry_bytes = 64 << 20;
constexpr unsigned writes_per_eviction = 256;

std::string digest(std::string_view bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return text(std::hex, std::setfill('0'), std::setw(16), hash.high64, std::setw(16), hash.low64);
}

/// An entry is this, then the kernel's name and source, each ended by a NUL, then its machine code.
/// Covering the key refuses a file that was copied under another name.
std::string checksum(const std::string& key, std::string_view content) {
    return digest(key + digest(content));
}

struct Entry {
    fs::file_time_type written;
    std::uintmax_t bytes;
    fs::path path;
};

/// Only our own files: the user may have named a folder that holds others.
std::vector<Entry> list_entries(const fs::path& folder) {
    std::vector<Entry> entries;
    std::error_code error;
    for (fs::directory_iterator file(folder, error); !error && file != fs::directory_iterator();
         file.increment(error)) {
        std::error_code vanished;
        if (file->path().extension() != extension) continue;
        Entry entry{file->last_write_time(vanished), file->file_size(vanished), file->path()};
        if (!vanished) entries.push_back(std::move(entry));
    }
    return entries;
}

std::uintmax_t total_bytes(const std::vector<Entry>& entries) {
    std::uintmax_t total = 0;
    for (const Entry& entry : entries) total += entry.bytes;
    return total;
}

fs::path choose_folder() {
    if (const auto named = os::environment("PIXFUSE_CACHE_DIR")) {
        std::error_code ignored;
        return fs::absolute(*named, ignored);
    }
    const auto caches = os::user_cache_folder();
    return caches && os::make_private_folder(*caches / "pixfuse") ? *caches / "pixfuse" : fs::path();
}

/// Stands for the device headers, the compiler's options and pixfuse's version.
const std::string& release_tag() {
    static const std::string& tag = *new std::string([] {
        std::string all = version();
        for (const EmbeddedFile& file : embedded_files()) all += file.content;
        for (const char* option : code_options) all += option;
        return digest(all).substr(0, digest_length / 2);
    }());
    return tag;
}

struct Content {
    KernelSource source;
    std::string code;
};

std::optional<Content> read_entry(const fs::path& path) {
    std::error_code error;
    const std::uintmax_t size = fs::file_size(path, error);
    if (error || size <= digest_length || size > max_entry_bytes) return {};
    std::string bytes(size, '\0');
    std::ifstream(path, std::ios::binary).read(bytes.data(), static_cast<std::streamsize>(size));
    if (!bytes.starts_with(checksum(path.stem().string(), std::string_view(bytes).substr(digest_length))))
        return {};
    Content content;
    std::istringstream fields(bytes.substr(digest_length));
    std::getline(fields, content.source.name, '\0');
    std::getline(fields, content.source.code, '\0');
    content.code.assign(std::istreambuf_iterator<char>(fields), {});
    return content;
}

}  // namespace

std::string cache_key(const KernelSource& source, int architecture, int toolkit) {
    return text(release_tag(), "-sm", architecture, "-cuda", toolkit, "-", digest(source.code));
}

std::optional<std::string> DiskCache::read(const std::string& key) const {
    if (folder_.empty()) return {};
    auto content = read_entry(folder_ / text(key, extension));
    if (!content || content->code.empty()) return {};
    return std::move(content->code);
}

bool DiskCache::has_source(const std::string& key) const {
    return !folder_.empty() && read_entry(folder_ / text(key, extension)).has_value();
}

std::vector<KernelSource> DiskCache::sources() const {
    std::vector<KernelSource> sources;
    for (const Entry& entry : list_entries(folder_)) {
        if (!entry.path.filename().string().starts_with(release_tag())) continue;
        if (auto content = read_entry(entry.path)) sources.push_back(std::move(content->source));
    }
    return sources;
}

bool DiskCache::write(const std::string& key, const KernelSource& source, const std::string& code) {
    if (folder_.empty()) return false;
    std::error_code error;
    fs::create_directories(folder_, error);
    const std::string content = source.name + '\0' + source.code + '\0' + code;
    // Renaming publishes an entry whole. A draft that a crash leaves is evicted like any entry.
    const fs::path draft = folder_ / text("draft-", os::process_id(), "-", std::random_device()(), extension);
    std::ofstream file(draft, std::ios::binary);
    file << checksum(key, content) << content;
    file.close();
    if (file) fs::rename(draft, folder_ / text(key, extension), error);
    const bool written = file && !error;
    if (!written) fs::remove(draft, error);
    if (writes_++ % writes_per_eviction == 0) evict();
    return written;
}

void DiskCache::evict() const {
    std::vector<Entry> entries = list_entries(folder_);
    std::sort(entries.begin(), entries.end(),
              [](const Entry& a, const Entry& b) { return a.written > b.written; });
    for (std::uintmax_t total = total_bytes(entries); total > capacity_; entries.pop_back()) {
        std::error_code ignored;
        fs::remove(entries.back().path, ignored);
        total -= entries.back().bytes;
    }
}

std::string DiskCache::describe() const {
    if (folder_.empty()) return "off, because the user has no private cache folder (set PIXFUSE_CACHE_DIR)";
    const std::vector<Entry> entries = list_entries(folder_);
    return text(folder_.string(), " (", entries.size(), " kernels, ", total_bytes(entries) >> 10, " KiB)");
}

DiskCache& disk_cache() {
    static DiskCache& instance = *new DiskCache(choose_folder());
    return instance;
}

}  // namespace pixfuse::cuda
