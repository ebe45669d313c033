#include "cuda/codegen/generator.hpp"

#include "cuda/codegen/body_writer.hpp"

namespace pixfuse::cuda {

const char* type_name(Depth depth) {
    constexpr std::array names{"u8", "s8", "u16", "s16", "s32", "f32", "f64", "f16"};
    return names[static_cast<int>(depth)];
}

KernelSource generate(const ir::Program& program, const KernelShape& shape, bool shifted) {
    const std::string name = "pixfuse_" + program.title();
    return {name,
            text("#include \"cuda/device/traversal.cuh\"\n", "namespace pixfuse::cuda {\n",
                 "struct Arguments { Geometry geometry; Plane plane[", program.views, "]; u32 word[",
                 shape.payload_words.back() + 1, "]; };\n", "struct Body {\n",
                 "const Arguments& arguments;\n", "static constexpr int threads = ", shape.threads, ";\n",
                 "static constexpr bool reduces = ", shape.reduces, ";\n",
                 shape.by_elements ? write_element_body(program, shape)
                                   : write_group_body(program, shape, shifted),
                 "};\n", "extern \"C\" __global__ void __launch_bounds__(Body::threads) ", name,
                 "(const __grid_constant__ Arguments arguments) {\n",
                 shape.by_elements ? "run_by_elements" : "run_by_groups", "<Body>(arguments);\n", "}\n}\n")};
}

}  // namespace pixfuse::cuda
