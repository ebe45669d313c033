#include "cuda/codegen/generator.hpp"

#include <algorithm>
#include <set>

#include "cuda/codegen/body_writer.hpp"

namespace pixfuse::cuda {
namespace {

std::string includes_for(const ir::Program& program, const KernelShape& shape) {
    const auto include = [](const char* file) { return text("#include \"cuda/device/", file, ".cuh\"\n"); };
    std::set<std::string> nodes;
    bool has_windows = false;
    program.for_each_instruction([&](const ir::Instruction& i) {
        has_windows |= ir::family(i.op) == ir::Family::window;
        nodes.insert({ir::name(i.op), ir::name(i.map >= 0 ? ir::Op::reindex : i.op)});
    });
    std::string code = "// Nodes:";
    for (const std::string& node : nodes) code += " " + node;
    code += "\n" + include("traversal");
    if (shape.reduces) code += include("extrema") + include("sums");
    if (shape.by_tiles()) code += include("swath_rows");
    if (!shape.tiling.on_chip.empty()) code += include("on_chip");
    if (nodes.contains(ir::name(ir::Op::filter))) code += include("byte_box") + include("filter");
    if (nodes.contains(ir::name(ir::Op::resize))) code += include("halving") + include("resize");
    if (nodes.contains(ir::name(ir::Op::sample))) code += include("sample");
    if (nodes.contains(ir::name(ir::Op::bilateral))) code += include("bilateral");
    if (has_windows) code += include(shape.by_tiles() ? "swath_windows" : "median");
    return code;
}

}  // namespace

const char* type_name(Depth depth) {
    constexpr std::array names{"u8", "s8", "u16", "s16", "s32", "f32", "f64", "f16", "bf16"};
    return names[static_cast<int>(depth)];
}

std::string generate_source(const ir::Program& program, const KernelShape& shape) {
    return text(includes_for(program, shape), "namespace pixfuse::cuda {\nstruct Arguments { Plane plane[",
                program.views, "]; u32 word[", shape.payload_words.back() + 1, "]; };\n",
                "struct Source {\nconst Arguments& arguments;\n", write_source_body(program, shape),
                "};\n}\n");
}

KernelSource generate(const ir::Program& program, const KernelShape& shape, bool shifted, Batching batching) {
    const std::string name = (shape.build == Build::quick ? "pixfuse_quick_" : "pixfuse_") + program.title();
    std::string code = includes_for(program, shape);
    const std::string views = text(" { Geometry geometry; Plane plane[", program.views, "]; ");
    const std::string packed = text(views, "u32 word[", shape.payload_words.back() + 1, "]; ");
    code += "namespace pixfuse::cuda {\n";
    code += batching == Batching::even ? text("struct Batch", packed, "u64 item_step[", program.views + 1,
                                              "]; };\nstruct Arguments", views, "const u32* word; };\n")
                                       : text("struct Arguments", packed, "};\n");
    code += text("struct Body {\n", "const Arguments& arguments;\n",
                 "static constexpr int threads = ", shape.threads, ";\n",
                 "static constexpr bool reduces = ", shape.reduces, ";\n",
                 shape.by_elements  ? write_element_body(program, shape)
                 : shape.by_tiles() ? write_tile_body(program, shape, shifted)
                                    : write_group_body(program, shape, shifted),
                 "};\n");

    const std::string least_blocks = shape.least_blocks > 0 ? text(", ", shape.least_blocks) : "";
    constexpr std::array openings{
        "(const __grid_constant__ Arguments arguments) {\n",
        "(const __grid_constant__ Batch batch) {\nconst auto arguments = item_of<Arguments>(batch);\n",
        "(const Arguments* items) {\n__shared__ Arguments arguments;\nif (fetch_item(arguments, items)) "};
    const bool loops = shape.reduces || batching == Batching::ragged;
    const std::string loop = shape.by_elements   ? "run_by_elements<Body>"
                             : shape.by_pixels() ? "run_by_pixels<Body>"
                             : shape.by_tiles()  ? text("run_by_tiles<Body, ", loops, '>')
                                                 : "run_by_groups<Body>";
    code += text("extern \"C\" __global__ void __launch_bounds__(Body::threads", least_blocks, ") ", name,
                 openings[static_cast<int>(batching)], loop, "(arguments);\n}\n}\n");
    return {name, std::move(code), shape.build};
}

}  // namespace pixfuse::cuda
