#include "cuda/codegen/kernel_shape.hpp"

#include <algorithm>
#include <numeric>

#include "core/geometry.hpp"
#include "cuda/device/arguments.hpp"

namespace pixfuse::cuda {
namespace {

using ir::Op;
using ir::Stage;

constexpr int access_bytes = 16;
constexpr int max_group_elements = 48;
constexpr int max_unroll = 4;
/// Unrolling past this many operations on elements only slows the compiler.
constexpr int max_unrolled_work = 512;

std::vector<int> place_payloads(const ir::Program& program) {
    std::vector<int> words(program.payloads + 1, sizeof(ir::Window) / 4);
    for (const ir::Instruction& i : program.code) {
        if (i.op == Op::constant) words[i.payload] = detail::divide_up(static_cast<int>(size_of(i.type)), 4);
    }
    std::exclusive_scan(words.begin(), words.end(), words.begin(), 0);
    return words;
}

}  // namespace

KernelShape::KernelShape(const ir::Program& program)
    : reduces(program.reduces()),
      by_elements(program.is_wide()),
      threads(reduces ? reduction_threads : plain_threads),
      payload_words(place_payloads(program)) {
    for (const ir::Store& store : program.stores) {
        const ir::Instruction& value = program.code[store.value];
        if (value.stage != Stage::pixel) continue;
        streamed.push_back({store.view, static_cast<int>(size_of(value.type)), 0});
        channels = value.type.channels;
    }
    int widest_channels = 1;
    int widest_unit = 1;  // The power of two in a pixel's size: that many pixels fewer fill an access.
    int loaded_bytes = 0;
    int work = 0;
    for (const ir::Instruction& i : program.code) {
        if (ir::family(i.op) == ir::Family::reduction) {
            channels = program.code[i.in[0]].type.channels;
            accumulator_words += 4 * (by_elements ? 1 : i.type.channels);
        }
        if (i.stage != Stage::pixel) continue;
        const int bytes = static_cast<int>(size_of(i.type));
        widest_channels = std::max(widest_channels, i.type.channels);
        work += i.type.channels * (i.map >= 0 || (i.op >= Op::divide && i.op != Op::fma) ? 16 : 1);
        if (i.op != Op::load) continue;
        loaded_bytes += bytes;
        widest_unit = std::max(widest_unit, std::gcd(bytes, access_bytes));
        if (i.map < 0) streamed.push_back({i.view, bytes, 0});
    }
    if (by_elements) return;

    for (const Streamed& view : streamed)
        widest_unit = std::max(widest_unit, std::gcd(view.pixel_bytes, access_bytes));
    pixels = access_bytes / widest_unit;
    while (pixels * widest_channels > max_group_elements) pixels /= 2;
    for (Streamed& view : streamed) view.alignment = std::gcd(view.pixel_bytes * pixels, access_bytes);

    const int bytes_in_flight = reduces ? 64 : 32;  // A reduction has fewer threads.
    while (unroll < max_unroll && loaded_bytes > 0 && 2 * unroll * pixels * loaded_bytes <= bytes_in_flight &&
           2 * unroll * pixels * work <= max_unrolled_work) {
        unroll *= 2;
    }
}

}  // namespace pixfuse::cuda
