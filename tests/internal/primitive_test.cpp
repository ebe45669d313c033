#include "runtime/stream_state.hpp"
#include "support/backend_test.hpp"

// The way of a primitive with many operands and results through the planner and the evaluator.
namespace pixfuse::test {
namespace {

using detail::PrimitiveCall;

constexpr Size size{5, 1};

/// The CPU's queue, except that its primitives multiply the sum of operand i times 3^i by 1, 2, 3 and so on.
class WeighingQueue final : public detail::Queue {
public:
    WeighingQueue() : Queue(Device::cpu(), cpu::backend().reclaimer()) {}

    void run(const PrimitiveCall& call, bool /*on_host*/) override {
        written.emplace_back();
        for (int index = 0; index < std::ssize(call.results); ++index) {
            if (call.result(index).data == nullptr) continue;
            written.back().push_back(index);
            for (int x = 0; x < size.width; ++x) {
                int sum = 0;
                for (auto operand = call.operands.rbegin(); operand != call.operands.rend(); ++operand)
                    sum = 3 * sum + operand->row<int>(0)[x];
                call.result(index).row<int>(0)[x] = sum * (index + 1);
            }
        }
    }
    void launch(const detail::KernelRef& kernel, const detail::Arguments& arguments,
                bool /*on_host*/) override {
        cpu_->launch(kernel, arguments, true);
    }
    std::shared_ptr<detail::Block> allocate(std::size_t bytes) override { return cpu_->allocate(bytes); }
    bool reaches(const Mat& /*mat*/) const noexcept override { return true; }
    void close() noexcept override { cpu_->close(); }

    // All work is done when its call returns.
    void keep_until_done(detail::Held /*held*/) noexcept override {}
    bool ended() noexcept override { return false; }
    std::shared_ptr<detail::Marker> mark() noexcept override { return cpu_->mark(); }
    bool idle() noexcept override { return true; }
    void* native_handle() noexcept override { return nullptr; }
    bool done() override { return true; }
    void synchronize() override {}
    std::shared_ptr<detail::Marker> record() override { return cpu_->record(); }
    void wait(const std::shared_ptr<detail::Marker>& marker) override { marker->synchronize(); }
    void call(std::function<void(int)> callback) override { callback(0); }

    std::vector<std::vector<int>> written;  ///< The results that each run was given memory for.

private:
    std::shared_ptr<Queue> cpu_ = cpu::backend().make_queue();
};

TEST(Primitive, HasAnyNumberOfOperandsAndResults) {
    const auto queue = std::make_shared<WeighingQueue>();
    const Stream stream = detail::StreamState::open(queue);
    const Mat one = download(fill(size, Depth::s32, 1), stream);
    const std::vector shapes(4, ir::ResultShape{size, Depth::s32});
    const auto everywhere = [](int value) {
        return make_image(size, Depth::s32, [=](int, int, int) { return value; });
    };
    std::vector<Expr> operands;
    for (int count = 1, weighed = 0, place = 1; count <= 9; ++count, place *= 3) {
        // Every other one needs a reduction first, and so a later wave.
        operands.push_back(count % 2 == 0 ? one * count : one + (sum(one) + (count - 1 - size.width)));
        weighed += count * place;
        const std::vector<Expr> results = ir::primitive(ir::Op::transpose, operands, shapes);

        queue->written.clear();
        Mat third({}, {}, Memory::host);
        Mat third_again({}, {}, Memory::host);
        Mat difference({}, {}, Memory::host);
        eval({{third, results[2]}, {difference, results[3] - results[2]}, {third_again, results[2]}}, stream);
        EXPECT_THAT(queue->written, testing::ElementsAre(std::vector{0, 2, 3}));
        EXPECT_TRUE(identical(third, everywhere(3 * weighed)));
        EXPECT_TRUE(identical(third_again, third));
        EXPECT_TRUE(identical(difference, everywhere(weighed)));

        // In place, and as the operand of another.
        const Mat first = download(operands[0], stream);
        const std::array nested{Expr(first), results[1]};
        eval({{first, ir::primitive(ir::Op::transpose, nested, shapes)[1]}}, stream);
        EXPECT_TRUE(identical(first, everywhere(2 * (1 + 6 * weighed))));
    }
}

}  // namespace
}  // namespace pixfuse::test
