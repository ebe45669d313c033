#pragma once

#include "cuda/codegen/body_writer.hpp"

namespace pixfuse::cuda {

/// One line per instruction. A value is a Vec of P pixels, where P is 1 for scalars and at a row's edges.
class GroupBodyWriter : public BodyWriter {
public:
    using BodyWriter::BodyWriter;
    virtual ~GroupBodyWriter() = default;

    std::string write(bool shifted) &&;
    std::string write_source() &&;

protected:
    template <class Visit>
    void for_each(ir::Stage stage, Visit visit) const {
        for (int index = 0; index < std::ssize(program_.code); ++index) {
            if (program_.code[index].stage == stage) visit(index, program_.code[index]);
        }
    }

    std::string value(int index) const;
    std::string operands(const ir::Instruction& i) const;
    std::string on_chip(int image, const char* tile = "tile") const;
    /// Whether `load` fetches the instruction's pixels.
    virtual bool loads(const ir::Instruction& i) const { return i.fetches(); }

    /// The scalars, the stencils' sources, and `begin`, which computes those and runs `more`.
    void write_begin(const std::string& more = "");
    /// `Loaded`, which has the fetched values, and `load`.
    void write_load();
    /// The lines from `loaded` to the values that are stored.
    void write_computed();
    void write_apply();
    void write_finish();

    bool is_body_ = true;  ///< Neither a source nor an earlier tier.

private:
    /// Where it joins bytes that have all just been rounded, what they came from. Else it is empty.
    std::string floats_of_joined_bytes(const ir::Instruction& i) const;
    /// Narrow integers in 32F. Those that were picked or joined are converted where they came from, and never
    /// packed.
    std::string as_floats(int index) const;
    std::string pixel_expression(int index) const;
    std::string expression(int index) const;
    std::string table_type(const ByteTables::Table& table) const;
    /// Empty unless the instruction is a bilateral filter that looks its weights up.
    std::string bilateral_tables(int index) const;
    void open_scalar_function(const char* name);
    void write_stores(ir::Stage stage);
    void write_tables();

    int depth_ = 0;  ///< Among sources of sources.
};

}  // namespace pixfuse::cuda
